package nbc_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

// funnel returns a graph in which ranks 1 and 2 send to rank 0, whose dests are given.
func funnel(ctx context.Context, c *nbc.Comm, dests []int) (*nbc.Comm, error) {
	return c.Graph(ctx, either(c, []int{2, 1}, nil), either(c, dests, []int{0}))
}

func TestARankThatOnlyReceivesNeedsNoSource(t *testing.T) {
	for _, dests := range [][]int{nil, {nbc.NoRank}} {
		succeed(t, 3, func(ctx context.Context, c *nbc.Comm) {
			g, err := funnel(ctx, c, dests)
			require.NoError(t, err)
			for _, unsent := range [][]int64{nil, ramp(2, 0)} {
				dst, src := either(c, ramp(4, 0), nil), either(c, unsent, ramp(2, int64(10*c.Rank())))
				require.NoError(t, nbc.IneighborAllgather(g, dst, src).Wait(ctx))
				require.Equal(t, either(c, []int64{20, 21, 10, 11}, nil), dst)
			}
		})
	}
}

func TestAWrongLengthForTheSources(t *testing.T) {
	for _, k := range []struct {
		dst, src int
		kind     error
		want     string
	}{
		{5, 2, nbc.ErrArgument, "dst has 5 elements, but with blocks of 2 in src and 2 sources it needs 4"},
		{5, 0, nbc.ErrArgument, "dst has 5 elements, which is not 2 blocks"},
		{6, 0, nbc.ErrMismatch, "sent 16 bytes, but rank 0 expects 24"},
	} {
		failEverywhere(t, 3, func(ctx context.Context, c *nbc.Comm) {
			if g, err := funnel(ctx, c, nil); err == nil { // rank 0 may have failed the job already
				nbc.IneighborAllgather(g, ramp(either(c, k.dst, 0), 0), ramp(either(c, k.src, 2), 0))
			}
		}, k.kind, k.want)
	}
}

func TestARankThatSendsNeedsASource(t *testing.T) {
	failEverywhere(t, 1, func(ctx context.Context, c *nbc.Comm) {
		loop, err := c.Graph(ctx, []int{0}, []int{0})
		require.NoError(t, err)
		nbc.IneighborAllgather(loop, ramp(2, 0), nil)
	}, nbc.ErrArgument, "dst has 2 elements, but with blocks of 0 in src")
}
