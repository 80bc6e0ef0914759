package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestSolve(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 6, 16} {
		for _, side := range []int{1, 3} {
			err := nbc.Run(t.Context(), ranks, func(ctx context.Context, c *nbc.Comm) error { return run(ctx, c, side) })
			require.NoError(t, err, "%d ranks, side %d", ranks, side)
		}
	}
}
