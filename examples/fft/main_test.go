package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestFFT(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 4, 7} {
		for _, order := range []int{1, 5, 64, 90} {
			err := nbc.Run(t.Context(), ranks, func(ctx context.Context, c *nbc.Comm) error { return run(ctx, c, order) })
			require.NoError(t, err, "%d ranks, order %d", ranks, order)
		}
	}
}
