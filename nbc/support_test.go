package nbc_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patient returns a context that ends only if a test has hung.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// succeed runs a job that must not fail. A failed assertion on a rank aborts the rest.
func succeed(t testing.TB, ranks int, f func(context.Context, *nbc.Comm), opts ...nbc.Option) {
	t.Helper()
	require.NoError(t, nbc.Run(patient(t), ranks, func(ctx context.Context, c *nbc.Comm) error {
		f(ctx, c)
		return nil
	}, opts...))
}

// failEverywhere runs a job, and requires that every rank's Close gives an error of one
// kind that mentions some words.
func failEverywhere(t *testing.T, ranks int, f func(context.Context, *nbc.Comm), kind error, words ...string) {
	t.Helper()
	errs := make([]error, ranks)
	first := nbc.Run(patient(t), ranks, func(ctx context.Context, c *nbc.Comm) error {
		f(ctx, c)
		errs[c.Rank()] = c.Close()
		return nil
	})
	for _, err := range append(errs, first) {
		if err == nil && first != nil {
			continue // the job failed before this rank had opened
		}
		require.ErrorIs(t, err, kind)
		require.ErrorAs(t, err, new(*nbc.Error))
		for _, word := range words {
			require.ErrorContains(t, err, word)
		}
	}
}

func ramp(n int, first int64) []int64 {
	values := make([]int64, n)
	for i := range values {
		values[i] = first + int64(i)
	}
	return values
}

// either returns a on rank 0 and b elsewhere.
func either[T any](c *nbc.Comm, a, b T) T {
	if c.Rank() == 0 {
		return a
	}
	return b
}
