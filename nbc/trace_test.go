package nbc_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestTraceHasEveryRankAndItsSpansNest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	op := nbc.NewOp(`"},<x>`, true, func(dst, a, _ []int64) { copy(dst, a) })
	succeed(t, 3, func(ctx context.Context, c *nbc.Comm) {
		values := ramp(1<<16, 0)
		require.NoError(t, nbc.WaitAll(ctx, nbc.Iallreduce(c, values, values, op), nbc.Ibarrier(c)))
	}, nbc.WithTrace(path))

	type span struct {
		Name, Ph string
		Pid, Tid int
		Ts, Dur  float64
		Args     struct{ Call string }
	}
	var trace struct{ TraceEvents []span }
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &trace))

	counts := map[string]int{}
	for _, a := range trace.TraceEvents {
		counts[a.Name]++
		require.GreaterOrEqual(t, a.Ts, 0.0)
		if a.Name == "Iallreduce" {
			require.Contains(t, a.Args.Call, "},<x>")
		}
		for _, b := range trace.TraceEvents {
			const rounding = 1e-4
			if end := a.Ts + a.Dur; a.Pid == b.Pid && a.Tid == b.Tid && a.Ts < b.Ts && b.Ts < end-rounding {
				require.LessOrEqual(t, b.Ts+b.Dur, end+rounding, "%v straddles the end of %v", b, a)
			}
		}
	}
	require.Equal(t, []int{3, 3, 3, 6}, []int{counts["process_name"], counts["Iallreduce"], counts["Ibarrier"], counts["round 0"]})
	require.Positive(t, counts["wait for Iallreduce"])
}
