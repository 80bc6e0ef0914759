package nbc_test

import (
	"context"
	"testing"

	"github.com/rondo-hpc/rondo/nbc"
)

// BenchmarkSoftware has one goroutine play both ranks of a job, so it times the
// library's instructions and nothing of the memory system. Each figure is for two
// ranks.
func BenchmarkSoftware(b *testing.B) {
	type rank struct {
		*nbc.Comm
		dst, src []float32
	}
	for _, k := range []struct {
		name  string
		start func(r *rank) nbc.Request
	}{
		{"Ibarrier", func(r *rank) nbc.Request { return nbc.Ibarrier(r.Comm) }},
		{"Ibcast", func(r *rank) nbc.Request { return nbc.Ibcast(r.Comm, r.dst, 1) }},
		{"Ialltoall", func(r *rank) nbc.Request { return nbc.Ialltoall(r.Comm, r.dst, r.src) }},
		{"Iallreduce", func(r *rank) nbc.Request { return nbc.Iallreduce(r.Comm, r.dst, r.src, nbc.Sum) }},
		{"Ialltoallv", func(r *rank) nbc.Request {
			return nbc.Ialltoallv(r.Comm, [][]float32{r.dst[:2], r.dst[2:]}, [][]float32{r.src[:2], r.src[2:]})
		}},
		{"Isend", func(r *rank) nbc.Request {
			if r.Rank() == 0 {
				return nbc.Irecv(r.Comm, r.dst, 1, 0)
			}
			return nbc.Isend(r.Comm, r.src, 0, 0)
		}},
	} {
		b.Run(k.name, func(b *testing.B) {
			lent := make(chan *nbc.Comm)
			succeed(b, 2, func(ctx context.Context, c *nbc.Comm) {
				if c.Rank() == 1 {
					lent <- c
					<-lent
					return
				}
				defer close(lent)
				first, second := &rank{c, make([]float32, 4), make([]float32, 4)}, &rank{<-lent, make([]float32, 4), make([]float32, 4)}
				for b.Loop() {
					one, other := k.start(first), k.start(second)
					if err := nbc.WaitAll(ctx, one, other); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}
