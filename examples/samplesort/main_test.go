package main

import (
	"cmp"
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestSort(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 7} {
		for _, count := range []int{0, 1, 2000} {
			err := nbc.Run(t.Context(), ranks, func(ctx context.Context, c *nbc.Comm) error { return run(ctx, c, count) })
			require.NoError(t, err, "%d ranks, count %d", ranks, count)
		}
	}
}

func TestAllItemsStartOnOneRank(t *testing.T) {
	stretches := make([][]int, 4)
	err := nbc.Run(t.Context(), len(stretches), func(ctx context.Context, c *nbc.Comm) (err error) {
		var items []int
		if c.Rank() == 2 {
			items = []int{7, 3, 5, 1, 8, 2, 6, 4}
		}
		stretches[c.Rank()], err = sampleSort(ctx, c, items, cmp.Compare)
		return err
	})
	require.NoError(t, err)
	require.Equal(t, [][]int{{1, 2}, {3, 4}, {5, 6}, {7, 8}}, stretches)
}

func TestCheckSeesDisorderBetweenRanks(t *testing.T) {
	pair := []particle{newParticle(1), newParticle(2)}
	slices.SortFunc(pair, byCell)
	err := nbc.Run(t.Context(), 2, func(ctx context.Context, c *nbc.Comm) error {
		return check(ctx, c, []particle{pair[1-c.Rank()]}, 2)
	})
	require.ErrorContains(t, err, "out of order")
}
