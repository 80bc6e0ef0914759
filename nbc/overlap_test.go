package nbc

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

func TestOverlapsAgreeWithMarkingEveryByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	memory := make([]byte, 100)
	outcomes := map[bool]int{}
	for range 20_000 {
		var finder overlapFinder
		var buffers []engine.Buffer
		var users, writers [100]int
		for i := range 3 {
			start, blocks, blockLen, written := random.IntN(40), random.IntN(6), 1+random.IntN(3), random.IntN(2)
			stride := blockLen + random.IntN(8)
			buffers = append(buffers, Strided(memory[start:], blocks, blockLen, stride).buffer)
			require.Equal(t, blocks*blockLen, buffers[i].Len())
			finder.add(buffers, i, written == 1)
			for n := range blocks * blockLen {
				at := start + n/blockLen*stride + n%blockLen
				users[at]++
				writers[at] += written
			}
		}
		want := false
		for at := range users {
			want = want || users[at] > 1 && writers[at] > 0
		}
		_, _, got := finder.find(buffers)
		require.Equal(t, want, got)
		outcomes[got]++
	}
	require.Len(t, outcomes, 2)
}
