package nbc_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

func TestBadArgumentsNameTheCallAndWriteNothing(t *testing.T) {
	var b schedule.Builder
	b.Reset(schedule.Header{Name: "copy", Size: 2})
	b.Copy(schedule.Operand{Slot: schedule.Buffer(0)}, schedule.Operand{Slot: schedule.Buffer(1)}, 16)
	copying, err := b.Build()
	require.NoError(t, err)

	type list = [][]int64
	type views = []nbc.View
	view := nbc.Contiguous[int64]
	for want, call := range map[string]func(c *nbc.Comm, m []int64) nbc.Request{
		"Ibcast: invalid argument (rank 0): root 2 is not from 0 to 1": func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Ibcast(c, m, 2) },

		"root -1":                               func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Igatherv(c, nil, m, -1) },
		"src has 3 elements, which is not 2":    func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Ialltoall(c, m[:3], m[3:6]) },
		"dst has 5 elements, but with 2 in src": func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Iallgather(c, m[:5], m[6:8]) },
		"dst has 0 elements":                    func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Ireduce(c, nil, m, nbc.Sum, 0) },
		"type string has pointers":              func(c *nbc.Comm, _ []int64) nbc.Request { return nbc.Ibcast(c, []string{"a"}, 0) },
		"Isend: invalid argument":               func(c *nbc.Comm, _ []int64) nbc.Request { return nbc.Isend(c, []struct{ p *int }{}, 1, 0) },
		"8 bytes after dst":                     func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Iallreduce(c, m[:4], m[1:5], nbc.Sum) },
		"4 and 4 elements; to work in place, pass this rank's own block": func(c *nbc.Comm, m []int64) nbc.Request {
			return nbc.Iallgather(c, m[:4], m[:4])
		},
		"dst has 1 elements, but src has 2": func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Iexscan(c, m[:1], m[2:4], nbc.Sum) },
		"own block of dst":                  func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Iallgather(c, m[:4], m[2:4]) },
		"own block of src": func(c *nbc.Comm, m []int64) nbc.Request {
			return nbc.IreduceScatterv(c, m[1:2], m[:3], []int{1, 2}, nbc.Sum)
		},
		"zero Op":               func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Iscan(c, m, m, nbc.Op{}) },
		"Avg applies to floats": func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Iallreduce(c, m, m, nbc.Avg) },
		"counts[1] is -1": func(c *nbc.Comm, m []int64) nbc.Request {
			return nbc.IreduceScatterv(c, m[:2], m[2:4], []int{2, -1}, nbc.Sum)
		},
		"add up to 3": func(c *nbc.Comm, m []int64) nbc.Request {
			return nbc.IreduceScatterv(c, m[:2], m[2:6], []int{2, 1}, nbc.Sum)
		},
		"dst has 1 blocks, but needs 2": func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Iallgatherv(c, list{m[:1]}, m[1:2]) },
		"dst[0] and dst[1] overlap":     func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Iallgatherv(c, list{m[:2], m[1:3]}, m[4:6]) },
		"dst[1] and src[0] overlap": func(c *nbc.Comm, m []int64) nbc.Request {
			return nbc.Ialltoallv(c, list{m[:1], m[1:2]}, list{m[1:2], m[2:3]})
		},
		"sends itself 2 elements in src, but dst[0] has 1": func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Igatherv(c, list{m[:1], m[1:2]}, m[2:4], 0) },
		"src[1]: a Strided view's 3 blocks": func(c *nbc.Comm, m []int64) nbc.Request {
			return nbc.Ialltoallw(c, views{{}, {}}, views{{}, nbc.Strided(m[:6], 3, 1, 3)})
		},
		"dst[1] and src[1] overlap": func(c *nbc.Comm, m []int64) nbc.Request {
			return nbc.Ialltoallw(c, views{{}, nbc.Strided(m, 3, 1, 3)}, views{{}, nbc.Strided(m[2:], 3, 1, 2)})
		},
		"no neighbours":        func(c *nbc.Comm, m []int64) nbc.Request { return nbc.IneighborAllgather(c, m[:1], m[1:2]) },
		"tag -1":               func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Irecv(c, m, 1, -1) },
		"rank 2 is not from 0": func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Isend(c, m, 2, 0) },
		"schedule is nil":      func(c *nbc.Comm, _ []int64) nbc.Request { return nbc.Istart(c, nil, nbc.Op{}) },
		"needs 2 buffers":      func(c *nbc.Comm, m []int64) nbc.Request { return nbc.Istart(c, copying, nbc.Op{}, view(m)) },
		"buffer 1 has 8 bytes": func(c *nbc.Comm, m []int64) nbc.Request {
			return nbc.Istart(c, copying, nbc.Op{}, view(m[:2]), view(m[2:3]))
		},
		"buffers 0 and 1": func(c *nbc.Comm, m []int64) nbc.Request {
			return nbc.Istart(c, copying, nbc.Op{}, view(m[:2]), view(m[1:3]))
		},
	} {
		t.Run(want, func(t *testing.T) {
			failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
				if c.Rank() == 0 {
					memory := ramp(8, 1)
					require.ErrorIs(t, call(c, memory).Wait(ctx), nbc.ErrArgument)
					require.Equal(t, ramp(8, 1), memory)
				}
				require.ErrorIs(t, nbc.Ibarrier(c).Wait(ctx), nbc.ErrArgument)
			}, nbc.ErrArgument, want)
		})
	}
}

func TestInterleavedViewsAndOverlappingSourcesAreFine(t *testing.T) {
	succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
		m := []int64{0, 0, int64(10 * c.Rank()), 0, 0, int64(10*c.Rank() + 1)}
		column := func(i int) nbc.View { return nbc.Strided(m[i:], 2, 1, 3) }
		require.NoError(t, nbc.Ialltoallw(c, []nbc.View{column(0), column(1)}, []nbc.View{column(2), column(2)}).Wait(ctx))
		require.Equal(t, []int64{0, 10, 1, 11}, []int64{m[0], m[1], m[3], m[4]})
	})
}

func TestElementsOfNoSize(t *testing.T) {
	succeed(t, 3, func(ctx context.Context, c *nbc.Comm) {
		none := make([]struct{}, 3)
		require.NoError(t, nbc.Ialltoall(c, none, none).Wait(ctx))
		require.NoError(t, nbc.Iallgatherv(c, [][]struct{}{none, none, none}, none).Wait(ctx))
	})
}

func TestIexscanNeedsNoDstOnRankZero(t *testing.T) {
	for _, a := range coll.Algorithms(coll.Exscan) {
		succeed(t, 5, func(ctx context.Context, c *nbc.Comm) {
			for _, n := range []int{1, 100_000} {
				dst, want := either(c, nil, make([]int64, n)), either(c, nil, ramp(n, int64(c.Rank()-1)))
				require.NoError(t, nbc.Iexscan(c, dst, ramp(n, int64(c.Rank())), nbc.Max).Wait(ctx))
				require.True(t, slices.Equal(want, dst), a)
			}
		}, nbc.WithAlgorithm("exscan="+a.Name))
	}
}
