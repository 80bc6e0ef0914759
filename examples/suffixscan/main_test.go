package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestSuffixScan(t *testing.T) {
	for _, ranks := range []int{1, 2, 3, 8, 13} {
		require.NoError(t, nbc.Run(t.Context(), ranks, run), "%d ranks", ranks)
	}
}
