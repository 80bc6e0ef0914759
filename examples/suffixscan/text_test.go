package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

func TestScheduleWrittenAsText(t *testing.T) {
	var sums [3][2]int64
	require.NoError(t, nbc.Run(t.Context(), len(sums), func(ctx context.Context, c *nbc.Comm) error {
		dst, src := sums[c.Rank()][:], []int64{1, int64(c.Rank())}
		job, err := schedule.Load("three-ranks.txt")
		if err != nil {
			return err
		}
		return nbc.Istart(c, job[c.Rank()], nbc.Sum, nbc.Contiguous(dst), nbc.Contiguous(src)).Wait(ctx)
	}))
	require.Equal(t, [3][2]int64{{3, 3}, {2, 3}, {1, 2}}, sums)
}
