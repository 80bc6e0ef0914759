package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestTranspose(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 4, 7} {
		for _, order := range []int{1, 64, 250} {
			err := nbc.Run(t.Context(), ranks, func(ctx context.Context, c *nbc.Comm) error { return run(ctx, c, order) })
			require.NoError(t, err, "%d ranks, order %d", ranks, order)
		}
	}
}
