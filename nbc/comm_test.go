package nbc_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestSplitOrdersByKey(t *testing.T) {
	succeed(t, 7, func(ctx context.Context, c *nbc.Comm) {
		color := []int{5, 9, 5, -1, 5, 9, 5}[c.Rank()]
		d, err := c.Split(ctx, color, []int{3, 0, 1, 0, 1, 0, -2}[c.Rank()])
		require.NoError(t, err)
		if color < 0 {
			require.Nil(t, d)
			require.NoError(t, d.Close())
			return
		}
		members := make([]int, d.Size())
		require.NoError(t, nbc.Iallgather(d, members, []int{c.Rank()}).Wait(ctx))
		require.Equal(t, map[int][]int{5: {6, 2, 4, 0}, 9: {1, 5}}[color], members)
		require.Equal(t, c.Rank(), members[d.Rank()])
	})
}

func TestCreatingCommunicatorsMixesWithTraffic(t *testing.T) {
	succeed(t, 4, func(ctx context.Context, c *nbc.Comm) {
		random := rand.New(rand.NewPCG(uint64(c.Rank()), 0))
		for round := range int64(thinned(1000, 50)) {
			sum, got := ramp(1, round), ramp(1, -1)
			pending := []nbc.Request{nbc.Iallreduce(c, sum, sum, nbc.Sum), nbc.Isend(c, ramp(1, round), c.Rank()^1, 0)}
			if random.IntN(50) == 0 {
				time.Sleep(time.Millisecond)
			}
			d, err := c.Split(ctx, c.Rank()%2, 0)
			if round%2 == 0 {
				require.NoError(t, errors.Join(err, d.Close()))
				d, err = c.Cart(ctx, []int{2, 2}, []bool{true, false})
			}
			require.NoError(t, err)
			size := ramp(1, 1)
			pending = append(pending, nbc.Iallreduce(d, size, size, nbc.Sum), nbc.Irecv(c, got, c.Rank()^1, 0))
			require.NoError(t, d.Close(), "with work pending")
			require.NoError(t, nbc.WaitAll(ctx, pending...))
			require.Equal(t, []int64{4 * round, round, int64(d.Size())}, []int64{sum[0], got[0], size[0]})
			require.ErrorIs(t, nbc.Ibarrier(d).Wait(ctx), nbc.ErrClosed)
		}
	})
}

func TestCloseFinishesStartedWork(t *testing.T) {
	for _, name := range []string{"shm", "verbs-model", "tcp"} {
		succeed(t, 3, func(ctx context.Context, c *nbc.Comm) {
			d, err := c.Dup(ctx)
			require.NoError(t, err)
			time.Sleep(time.Duration(c.Rank()) * 5 * time.Millisecond)
			sum, short, long := ramp(1<<16, 1), ramp(1, 0), ramp(1<<16, 0)
			next, previous := (c.Rank()+1)%3, (c.Rank()+2)%3
			reqs := []nbc.Request{
				nbc.Iallreduce(d, sum, sum, nbc.Sum),
				nbc.Irecv(c, short, previous, 0), nbc.Irecv(c, long, previous, 0),
				nbc.Isend(c, ramp(1, 8), next, 0), nbc.Isend(c, ramp(1<<16, 9), next, 0),
			}
			unmatched := nbc.Irecv(c, ramp(1, 0), next, 1)
			require.NoError(t, c.Close())
			require.NoError(t, c.Close())

			require.Equal(t, []int64{3, 8, 9}, []int64{sum[0], short[0], long[0]})
			require.NoError(t, nbc.WaitAll(ctx, reqs...))
			require.ErrorIs(t, unmatched.Wait(ctx), nbc.ErrClosed)
			require.ErrorIs(t, nbc.Ibarrier(d).Wait(ctx), nbc.ErrClosed)
			_, err = c.Dup(ctx)
			require.ErrorIs(t, err, nbc.ErrClosed)
			c.Abort(errBoom) // too late to matter
		}, nbc.WithTransport(name))
	}
}

func TestGrid(t *testing.T) {
	succeed(t, 6, func(ctx context.Context, c *nbc.Comm) {
		grid, err := c.Cart(ctx, []int{2, 3}, []bool{false, true})
		require.NoError(t, err)
		grid, err = grid.Dup(ctx)
		require.NoError(t, err)
		require.Nil(t, c.Dims())
		require.Equal(t, []int{2, 3}, grid.Dims())
		require.Equal(t, []int{1, 2}, grid.Coords(5))
		if c.Rank() == 3 {
			sources, _ := grid.Neighbors()
			require.Equal(t, []int{0, nbc.NoRank, 5, 4}, sources)
			source, dest := grid.Shift(1, -4)
			require.Equal(t, []int{4, 5}, []int{source, dest})
		}
	})
	failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
		_, err := c.Cart(ctx, []int{-1, -2}, []bool{false, false})
		require.ErrorIs(t, err, nbc.ErrArgument)
	}, nbc.ErrArgument, "[-1 -2]")

	require.Equal(t, []int{4, 3, 3, 2}, nbc.Dims(72, 4))
	require.Equal(t, []int{7, 1}, nbc.Dims(7, 2))
	require.Nil(t, nbc.Dims(0, 2))
}
