package nbc_test

import (
	"context"
	"math"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestPlanRunsItsCallsInOrder(t *testing.T) {
	for _, name := range []string{"shm", "verbs-model"} {
		succeed(t, 3, func(ctx context.Context, c *nbc.Comm) {
			const n = 50_000
			values, all := ramp(n, 0), make([]int64, 3*n)
			plan, err := nbc.Prepare(ctx, c, func(c *nbc.Comm) {
				nbc.Ibcast(c, values, 1)
				nbc.Iallreduce(c, values, values, nbc.Sum)
				nbc.Iallgatherv(c, [][]int64{all[:n], all[n : 2*n], all[2*n:]}, values)
				nbc.Iallgatherv(c, [][]int64{all[:1], all[1:2], all[2:3]}, values[1:2])
			})
			require.NoError(t, err)
			require.Equal(t, ramp(n, 0), values, "recording runs nothing")
			require.GreaterOrEqual(t, c.Counters().CacheMisses, uint64(4))
			for round := range int64(4) {
				values[0] = round + int64(c.Rank())
				r := plan.Start()
				require.NoError(t, nbc.Ibarrier(c).Wait(ctx))
				if round == 3 {
					plan.Free()
				}
				require.NoError(t, r.Wait(ctx))
				require.Equal(t, []int64{3 * (round + 1), values[1]}, []int64{all[2*n], all[0]})
			}
		}, nbc.WithTransport(name))
	}
}

func TestPlanMisuse(t *testing.T) {
	barrier := func(c *nbc.Comm) { nbc.Ibarrier(c) }
	for want, misuse := range map[string]func(context.Context, *nbc.Comm, *nbc.Plan) error{
		"still running": func(ctx context.Context, _ *nbc.Comm, p *nbc.Plan) error {
			p.Start()
			return p.Start().Wait(ctx)
		},
		"has been freed": func(ctx context.Context, _ *nbc.Comm, p *nbc.Plan) error {
			p.Free()
			return p.Start().Wait(ctx)
		},
		"waited for inside record": func(ctx context.Context, c *nbc.Comm, _ *nbc.Plan) error {
			_, err := nbc.Prepare(ctx, c, func(c *nbc.Comm) { require.ErrorIs(t, nbc.Ibarrier(c).Wait(ctx), nbc.ErrArgument) })
			return err
		},
		"use only the communicator": func(ctx context.Context, c *nbc.Comm, _ *nbc.Plan) error {
			_, err := nbc.Prepare(ctx, c, func(*nbc.Comm) { nbc.Ibarrier(c) })
			return err
		},
		"only collectives": func(ctx context.Context, c *nbc.Comm, _ *nbc.Plan) error {
			_, err := nbc.Prepare(ctx, c, func(c *nbc.Comm) { nbc.Isend(c, ramp(1, 0), 1, 0) })
			return err
		},
	} {
		failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
			plan, err := nbc.Prepare(ctx, c, barrier)
			if c.Rank() == 1 {
				<-ctx.Done()
				return
			}
			require.NoError(t, err)
			require.ErrorIs(t, misuse(ctx, c, plan), nbc.ErrArgument)
		}, nbc.ErrArgument, want)
	}

	failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
		plan, err := nbc.Prepare(ctx, c, func(c *nbc.Comm) { nbc.Ibcast(c, ramp(1, 0), c.Rank()) })
		require.ErrorIs(t, err, nbc.ErrMismatch)
		plan.Free()
	}, nbc.ErrMismatch, "Prepare(call 1: Ibcast(1 × int64, root 0)", "root 1")
}

func TestLongPlansQuoteTheCallThatDiffers(t *testing.T) {
	for want, last := range map[string]func(*nbc.Comm){
		"call 301: Ibcast(2 × int64": func(c *nbc.Comm) { nbc.Ibcast(c, ramp(2, 0), 0) },
		"call 301: nothing":          func(*nbc.Comm) {},
	} {
		failEverywhere(t, 3, func(ctx context.Context, c *nbc.Comm) {
			_, err := nbc.Prepare(ctx, c, func(c *nbc.Comm) {
				for range 300 {
					nbc.Ibcast(c, ramp(1, 0), 0)
				}
				if c.Rank() == 2 {
					last(c)
				} else {
					nbc.Ibarrier(c)
				}
			})
			require.ErrorIs(t, err, nbc.ErrMismatch)
			require.Less(t, len(err.Error()), 300)
		}, nbc.ErrMismatch, want, "call 301: Ibarrier()")
	}
}

func TestPlansStartedInDifferentOrders(t *testing.T) {
	for _, name := range []string{"shm", "tcp", "verbs-model"} {
		t.Setenv("RONDO_TRANSPORT", name)
		for _, n := range []int{1, 100_000} {
			failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
				var plans [2]*nbc.Plan
				for i := range plans {
					values := ramp(n, 0)
					plan, err := nbc.Prepare(ctx, c, func(c *nbc.Comm) { nbc.Iallreduce(c, values, values, nbc.Sum) })
					require.NoError(t, err)
					require.NoError(t, plan.Start().Wait(ctx))
					plans[i] = plan
				}
				err := nbc.WaitAll(ctx, plans[c.Rank()].Start(), plans[1-c.Rank()].Start())
				require.ErrorIs(t, err, nbc.ErrMismatch)
			}, nbc.ErrMismatch, "in plan 1", "in plan 2")
		}
	}
}

func TestClosingACommunicatorFreesItsPlans(t *testing.T) {
	succeed(t, 2, func(ctx context.Context, world *nbc.Comm) {
		c, err := world.Dup(ctx)
		require.NoError(t, err)
		var held []weak.Pointer[int64]
		prepare := func() *nbc.Plan {
			values := ramp(50_000, 0)
			held = append(held, weak.Make(&values[0]))
			plan, err := nbc.Prepare(ctx, c, func(c *nbc.Comm) { nbc.Iallreduce(c, values, values, nbc.Sum) })
			require.NoError(t, err)
			return plan
		}
		prepare()
		pending := prepare().Start()
		require.NoError(t, c.Close())
		require.NoError(t, pending.Wait(ctx))
		require.Eventually(t, func() bool {
			runtime.GC()
			return held[0].Value() == nil && held[1].Value() == nil
		}, time.Minute, time.Millisecond)
	})
}

func TestOtherGoroutinesGoOnDuringPrepare(t *testing.T) {
	succeed(t, 1, func(ctx context.Context, c *nbc.Comm) {
		_, err := nbc.Prepare(ctx, c, func(*nbc.Comm) {
			outcome := make(chan error)
			go func() { outcome <- nbc.WaitAll(ctx, nbc.Irecv(c, ramp(1, 0), 0, 0), nbc.Isend(c, ramp(1, 0), 0, 0)) }()
			require.NoError(t, <-outcome)
		})
		require.NoError(t, err)
	})
}

func TestLongPlansAllocateNothing(t *testing.T) {
	runs := thinned(30, 15)
	for _, name := range []string{"shm", "tcp", "verbs-model"} {
		succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
			var plans [40]*nbc.Plan // more invitations than a link has room for
			for i := range plans {
				n := 8400
				if i == 0 {
					n = 80_000
				}
				dst, src := make([]int64, n), ramp(n, 0)
				var err error
				plans[i], err = nbc.Prepare(ctx, c, func(c *nbc.Comm) {
					nbc.Ialltoall(c, dst, src)
					nbc.Iallreduce(c, dst, dst, nbc.Max)
				})
				require.NoError(t, err)
			}
			run := func() {
				var started [len(plans)]nbc.Request
				for i, plan := range plans {
					started[i] = plan.Start()
				}
				if err := nbc.WaitAll(ctx, started[:]...); err != nil {
					require.NoError(t, err)
				}
			}
			// Pools grow whenever one rank gets further ahead than before, so a try may be unlucky.
			const tries = 5
			least := math.Inf(1)
			for range tries {
				if c.Rank() == 0 { // it counts every goroutine's allocations
					least = min(least, testing.AllocsPerRun(runs, run))
					continue
				}
				for range runs + 1 {
					run()
				}
			}
			require.Zero(t, either(c, least, 0), name)
		}, nbc.WithTransport(name))
	}
}
