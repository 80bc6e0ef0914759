package nbc_test

import (
	"context"
	"math"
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

func TestRankAtAgreesWithCoordsAndShift(t *testing.T) {
	succeed(t, 12, func(ctx context.Context, c *nbc.Comm) {
		grid, err := c.Cart(ctx, []int{2, 3, 2}, []bool{false, true, false})
		require.NoError(t, err)
		for dim := range 3 {
			for disp := -7; disp <= 7; disp++ {
				coords := grid.Coords(c.Rank())
				coords[dim] += disp
				_, want := grid.Shift(dim, disp)
				require.Equal(t, want, grid.RankAt(coords), "%v", coords)
			}
		}
		require.Equal(t, c.Rank(), grid.RankAt(grid.Coords(c.Rank())))
		require.Equal(t, 11, grid.RankAt([]int{1, -1, 1}))
		require.Equal(t, 2, grid.RankAt([]int{0, math.MinInt, 0}))
		require.Equal(t, nbc.NoRank, grid.RankAt([]int{math.MaxInt, 0, 1}))
	})
}

func TestRankAtNeedsACoordinateForEachDimension(t *testing.T) {
	failEverywhere(t, 1, func(ctx context.Context, c *nbc.Comm) {
		grid, err := c.Cart(ctx, []int{1, 1}, []bool{true, true})
		require.NoError(t, err)
		require.Equal(t, nbc.NoRank, grid.RankAt([]int{0}))
	}, nbc.ErrArgument, "RankAt", "[0] is no position in a grid of [1 1]")
	failEverywhere(t, 1, func(_ context.Context, c *nbc.Comm) {
		require.Equal(t, nbc.NoRank, c.RankAt(nil))
	}, nbc.ErrArgument, "RankAt")
}

func TestAPartOfAGrid(t *testing.T) {
	dims, periodic := []int{2, 3, 2}, []bool{false, true, true}
	require.NoError(t, nbc.Run(patient(t), 12, func(ctx context.Context, c *nbc.Comm) error {
		grid, err := c.Cart(ctx, dims, periodic)
		require.NoError(t, err)

		part, err := grid.Split(ctx, grid.Coords(grid.Rank())[1], 0)
		if err != nil {
			return err
		}
		defer part.Close()
		plane, err := part.Cart(ctx, []int{dims[0], dims[2]}, []bool{periodic[0], periodic[2]})

		require.NoError(t, err)
		at := grid.Coords(grid.Rank())
		require.Equal(t, []int{at[0], at[2]}, plane.Coords(plane.Rank()))

		line, err := grid.Split(ctx, grid.RankAt([]int{at[0], 0, at[2]}), 0)
		require.NoError(t, err)
		require.Equal(t, []int{at[1], dims[1]}, []int{line.Rank(), line.Size()})
		return nil
	}))
}

func TestLimitsThatMPIDoesNotHave(t *testing.T) {
	failEverywhere(t, 3, func(ctx context.Context, c *nbc.Comm) {
		_, err := c.Cart(ctx, []int{2}, []bool{false})
		require.Error(t, err)
	}, nbc.ErrArgument, "dims [2] do not make a grid of 3 ranks")
	for _, stride := range []int{1, -2} {
		failEverywhere(t, 1, func(_ context.Context, c *nbc.Comm) {
			nbc.Ialltoallw(c, []nbc.View{nbc.Contiguous(ramp(4, 0))}, []nbc.View{nbc.Strided(ramp(8, 0), 2, 2, stride)})
		}, nbc.ErrArgument, "a Strided view cannot have 2 blocks of 2 elements")
	}
}
