package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestTraining(t *testing.T) {
	require.NoError(t, nbc.Run(t.Context(), 2, run))
}

func TestRanksLearnWhatOneRankWould(t *testing.T) {
	const samples = 6
	losses := func(ranks int) (losses []float32) {
		require.NoError(t, nbc.Run(t.Context(), ranks, func(ctx context.Context, c *nbc.Comm) error {
			_, mine, err := train(ctx, c, samples/ranks)
			if c.Rank() == 0 {
				losses = mine
			}
			return err
		}))
		return losses
	}
	require.InEpsilonSlice(t, losses(1), losses(3), 0.01)
}
