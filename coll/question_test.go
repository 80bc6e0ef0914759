package coll

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// Ranks have different histories, so a choice that depended on what was asked before would split the job.
func TestRememberedChoicesAreTheEstimatesAndSupportTheCall(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		s := Shape{
			Op: []Op{Bcast, Alltoall, Allreduce}[rng.IntN(3)], Size: []int{2, 12, 60}[rng.IntN(3)], Fabric: Fabric(rng.IntN(3)),
			Elem: 1, Count: rng.Uint64N(2 << rng.IntN(24)), Commutative: rng.IntN(2) == 0,
		}
		if run := rng.IntN(4); run > 0 {
			for rank := range s.Size {
				s.Hosts = append(s.Hosts, rank/run%4)
			}
		}
		q := questionOf(&s)
		require.Same(t, q.fastest(), byDefault(&s))
		require.NoError(t, q.fastest().Unsupported(&s))
	}
}

func BenchmarkSelectChangingSizes(b *testing.B) {
	var sel Selector
	s := Shape{Op: Allreduce, Size: 2, Elem: 8, Commutative: true}
	for b.Loop() {
		s.Count = (s.Count + 7919) % (1 << 17)
		sel.Select(&s)
	}
}
