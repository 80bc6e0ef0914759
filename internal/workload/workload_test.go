package workload

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/workload/measure"
	"github.com/rondo-hpc/rondo/nbc"
)

func with(tb testing.TB, ranks int, cell measure.Cell, opts Options, f func(context.Context, *Workload) error) error {
	return nbc.Run(tb.Context(), ranks, func(ctx context.Context, c *nbc.Comm) error {
		w, err := New(ctx, c, cell, opts)
		if err != nil {
			return err
		}
		return errors.Join(f(ctx, w), w.Close())
	})
}

func TestEveryOperationRunsAndChecks(t *testing.T) {
	for _, op := range append(measure.Collectives(), measure.Isend) {
		for ranks, opts := range map[int]Options{2: {}, 3: {Make: true}, 4: {Plan: op != measure.Isend}} {
			cell := measure.Grid(measure.Cell{Window: ranks - 1, Fresh: true, Unaligned: ranks == 3}, []string{op}, []int{100})[0]
			assert.NoError(t, with(t, ranks, cell, opts, func(ctx context.Context, w *Workload) error {
				_, err := w.Time(ctx, 2)
				return errors.Join(err, w.Check(ctx))
			}), "%s on %d ranks", op, ranks)
		}
	}
}

func TestCheckCatchesAnOperationThatDoesNothing(t *testing.T) {
	for op := range operations {
		if op == "barrier" {
			continue
		}
		err := with(t, 2, measure.Cell{Op: op, Bytes: 8, Window: 1}, Options{}, func(ctx context.Context, w *Workload) error {
			_, err := w.Time(ctx, 2) // leaves right answers behind
			w.start = func(*args, int) nbc.Request { return nbc.Request{} }
			return errors.Join(err, w.Check(ctx))
		})
		assert.ErrorContains(t, err, "wrong result", op)
	}
}

func TestHugeCellsAreRefused(t *testing.T) {
	assert.ErrorContains(t, with(t, 2, measure.Cell{Op: "alltoall", Bytes: 1 << 30, Window: 1}, Options{}, nil), "2 GiB")
}

func TestHidden(t *testing.T) {
	assert.Equal(t, 0.9, hidden(100, 100, 10))
	assert.Equal(t, 0.0, hidden(100, 100, 130))
	assert.Equal(t, 0.8, hidden(100, 125, 0), "oversleeping earns nothing")
}

func BenchmarkOverlap(b *testing.B) {
	for _, bytes := range []int{1 << 20, 16 << 20} {
		b.Run(fmt.Sprint(bytes>>20, "MiB"), func(b *testing.B) {
			require.NoError(b, with(b, 2, measure.Cell{Op: "alltoall", Bytes: bytes, Window: 1}, Options{}, func(ctx context.Context, w *Workload) error {
				share, ok, err := w.Overlap(ctx, b.N, measure.Slice)
				if ok && w.rank == 0 {
					b.ReportMetric(100*share, "%hidden")
				}
				return err
			}))
		})
	}
}

// BenchmarkFirstTest fails unless, after a sleep of ten times a 16 MiB
// Ialltoall's duration, the first Test reports done.
func BenchmarkFirstTest(b *testing.B) {
	require.NoError(b, with(b, 2, measure.Cell{Op: "alltoall", Bytes: 16 << 20, Window: 1}, Options{}, func(ctx context.Context, w *Workload) error {
		ten, err := w.Timer(ctx)(10)
		for i := 0; i < b.N && err == nil; i++ {
			w.startAll()
			time.Sleep(ten)
			var done bool
			if done, err = w.requests[0].Test(); err == nil && !done {
				err = fmt.Errorf("not done after a sleep of %v", ten)
			}
		}
		return err
	}))
}
