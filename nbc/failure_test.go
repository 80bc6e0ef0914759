package nbc_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

var errBoom = errors.New("boom")

func TestOneRankEndsTheRest(t *testing.T) {
	for want, quit := range map[string]func(*nbc.Comm) error{
		"(rank 2): boom":   func(*nbc.Comm) error { return errBoom },
		"panic: boom":      func(*nbc.Comm) error { panic(errBoom) },
		"goroutine exited": func(*nbc.Comm) error { runtime.Goexit(); return nil },
		"no cause":         func(c *nbc.Comm) error { c.Abort(nil); return nil },
	} {
		err := nbc.Run(patient(t), 4, func(ctx context.Context, c *nbc.Comm) error {
			if c.Rank() == 2 {
				return quit(c)
			}
			r := nbc.Ibarrier(c)
			err := r.Wait(ctx)
			require.ErrorContains(t, err, want)
			require.Equal(t, err, r.Wait(ctx), "waiting twice")
			<-r.Done()
			<-ctx.Done()
			return err
		})
		require.ErrorIs(t, err, nbc.ErrAborted)
		require.ErrorContains(t, err, want)
	}
}

func TestRunKeepsTheCause(t *testing.T) {
	err := nbc.Run(patient(t), 3, func(ctx context.Context, c *nbc.Comm) error {
		if c.Rank() == 1 {
			return errBoom
		}
		require.ErrorIs(t, nbc.Ibarrier(c).Wait(ctx), errBoom)
		return errors.New("a consequence")
	})
	require.ErrorIs(t, err, errBoom)

	ctx, cancel := context.WithCancel(t.Context())
	err = nbc.Run(ctx, 2, func(_ context.Context, c *nbc.Comm) error {
		cancel()
		return nbc.Irecv(c, ramp(1, 0), 1-c.Rank(), 0).Wait(t.Context())
	})
	require.ErrorIs(t, err, context.Canceled)

	require.ErrorIs(t, nbc.Run(t.Context(), 0, nil), nbc.ErrArgument)
}

func TestDeadlineSaysWhoWasAwaited(t *testing.T) {
	failEverywhere(t, 3, func(ctx context.Context, c *nbc.Comm) {
		if c.Rank() != 0 {
			<-ctx.Done()
			return
		}
		ctx, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
		defer cancel()
		err := nbc.Igatherv(c, [][]int64{nil, ramp(1, 0), ramp(1, 0)}, nil, 0).Wait(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		failure, _ := errors.AsType[*nbc.Error](err)
		require.Equal(t, []int{1, 2}, failure.Peers)
	}, nbc.ErrAborted, "Igatherv(int64, root 0) was waiting for ranks [1 2] in round 0")
}

func TestPanicInAnOperatorIsTheCause(t *testing.T) {
	op := nbc.NewOp("explode", true, func(_, _, _ []int64) { panic(errBoom) })
	for _, n := range []int{1, 1 << 16} {
		failEverywhere(t, 3, func(ctx context.Context, c *nbc.Comm) {
			require.ErrorIs(t, nbc.Iallreduce(c, ramp(n, 0), ramp(n, 0), op).Wait(ctx), errBoom)
		}, nbc.ErrAborted, "Iallreduce", "the operator panicked: boom")
	}
}

func TestAnOperatorThatEndsItsGoroutine(t *testing.T) {
	op := nbc.NewOp("fatal", true, func(_, _, _ []int64) { runtime.Goexit() })
	for _, n := range []int{1, 1 << 16} {
		err := nbc.Run(patient(t), 2, func(ctx context.Context, c *nbc.Comm) error {
			return nbc.Iallreduce(c, ramp(n, 0), ramp(n, 0), op).Wait(ctx)
		})
		require.ErrorContains(t, err, "the operator ended its goroutine")
	}
}

// The race detector sees any access that outlives a request.
func TestAbortGivesBuffersBack(t *testing.T) {
	n := thinned(1<<19, 1<<15)
	for _, name := range []string{"shm", "tcp", "verbs-model"} {
		for delay := range thinned(20, 4) {
			err := nbc.Run(patient(t), 3, func(ctx context.Context, c *nbc.Comm) error {
				dst, src := make([]int64, 3*n), ramp(n, int64(c.Rank()*n))
				if err := nbc.Ibarrier(c).Wait(ctx); err != nil {
					return err
				}
				r := nbc.Iallgather(c, dst, src)
				if c.Rank() == 0 {
					for range delay * delay {
						_, _ = r.Test() // Wait gives the outcome
					}
					c.Abort(errBoom)
				}
				if r.Wait(ctx) == nil {
					require.True(t, slices.Equal(ramp(3*n, 0), dst), "wrong data was reported as a success")
				}
				clear(src)
				clear(dst)
				_ = c.Close() // Run reports it
				require.Zero(t, slices.Max(dst), "written after the request had ended")
				return nil
			}, nbc.WithTransport(name))
			require.ErrorIs(t, err, errBoom)
		}
	}
}
