package nbc_test

import (
	"context"
	"math"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestWarmOperationsAllocateNothing(t *testing.T) {
	runs := thinned(200, 30)
	for _, n := range []int{1, 500, 20_000} {
		succeed(t, 3, func(ctx context.Context, c *nbc.Comm) {
			dst, src := make([]int64, 3*n), ramp(3*n, 0)
			plan, err := nbc.Prepare(ctx, c, func(c *nbc.Comm) {
				nbc.Ibcast(c, dst, 0)
				nbc.Iallreduce(c, dst, dst, nbc.Max)
			})
			require.NoError(t, err)
			round := 0
			everything := func() {
				round++
				m := n - round%2 // the v form's counts change on every call
				for _, err := range [...]error{
					nbc.Ibarrier(c).Wait(ctx),
					nbc.Ibcast(c, dst, round%3).Wait(ctx),
					nbc.Ialltoall(c, dst, src).Wait(ctx),
					nbc.Ialltoall(c, dst, dst).Wait(ctx),
					nbc.Iallgather(c, dst, src[:n]).Wait(ctx),
					nbc.Iallreduce(c, dst, src, nbc.Sum).Wait(ctx),
					nbc.Ialltoallv(c, [][]int64{dst[:m], dst[n:][:m], dst[2*n:][:m]}, [][]int64{src[:m], src[:m], src[:m]}).Wait(ctx),
					nbc.WaitAll(ctx, nbc.Isend(c, src, (c.Rank()+1)%3, 0), nbc.Irecv(c, dst, (c.Rank()+2)%3, 0)),
					plan.Start().Wait(ctx),
				} {
					if err != nil {
						require.NoError(t, err)
					}
				}
			}
			for range runs {
				everything()
			}
			if c.Rank() == 0 { // it counts every goroutine's allocations
				require.Zero(t, testing.AllocsPerRun(runs, everything))
			} else {
				for range runs + 1 {
					everything()
				}
			}
			require.NoError(t, nbc.Ibarrier(c).Wait(ctx))
		})
	}
}

func TestASleepingRankKeepsLittle(t *testing.T) {
	count := thinned(100_000, 20_000)
	started, measured := make(chan struct{}), make(chan struct{})
	succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
		values := ramp(count, int64(c.Rank()*count))
		if c.Rank() == 0 {
			var last nbc.Request
			for i := range values {
				last = nbc.Ibcast(c, values[i:i+1], 0)
			}
			close(started)
			<-measured
			done, _ := last.Test()
			assert.False(t, done, "the sleeper took in every broadcast")
			measured <- struct{}{}
			return
		}
		<-started
		time.Sleep(200 * time.Millisecond)
		measured <- struct{}{}
		<-measured
		for i := range values {
			require.NoError(t, nbc.Ibcast(c, values[i:i+1], 0).Wait(ctx))
		}
		require.True(t, slices.Equal(ramp(count, 0), values))
	})
}

func TestLongRunsStayBounded(t *testing.T) {
	rounds := thinned(25_000, 3000)
	succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
		values := ramp(rounds, 0)
		pending := nbc.Irecv(c, ramp(1, 0), 1-c.Rank(), 0)
		var before int64
		for i := range rounds {
			if i == 2500 { // the bounded caches are full by now
				before = liveHeap()
			}
			d, err := c.Dup(ctx)
			require.NoError(t, err)
			made, err := nbc.Make[int64](d, 1+i%100)
			require.NoError(t, err)
			require.NoError(t, nbc.WaitAll(ctx,
				nbc.Ibcast(c, values[:i%2000], i%2), nbc.Iallreduce(d, made, made, nbc.Sum), nbc.Ialltoall[int64](c, nil, nil)))
			nbc.Free(made)
			for _, err := range nbc.Completed(ctx, []nbc.Request{pending, {}}) {
				require.NoError(t, err)
				break
			}
			require.NoError(t, d.Close())
			require.ErrorIs(t, nbc.Ibarrier(d).Wait(ctx), nbc.ErrClosed)
		}
		require.Less(t, liveHeap()-before, int64(2<<20))
	})
}

func TestMakeOutlivesItsJobAndFreeWaitsForWork(t *testing.T) {
	for _, name := range []string{"shm", "verbs-model"} {
		succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
			const n = 1 << 16
			kept, err := nbc.Make[int64](c, n)
			require.NoError(t, err)
			require.Equal(t, make([]int64, n), kept)
			freed, err := nbc.Make[int64](c, n)
			require.NoError(t, err)
			copy(freed, ramp(n, 0))
			r := nbc.Iallreduce(c, kept, freed, nbc.Max)
			nbc.Free(freed)
			nbc.Free(freed)
			nbc.Free(ramp(1, 0))
			require.NoError(t, r.Wait(ctx))
			require.NoError(t, c.Close())
			require.Equal(t, ramp(n, 0), kept)
			nbc.Free(kept)
		}, nbc.WithTransport(name))
	}
	failEverywhere(t, 1, func(_ context.Context, c *nbc.Comm) {
		_, err := nbc.Make[int64](c, math.MaxInt)
		require.ErrorIs(t, err, nbc.ErrArgument)
	}, nbc.ErrArgument, "Make")
}

func TestTransferPastTwoGibibytes(t *testing.T) {
	if os.Getenv("CI") != "true" && os.Getenv("RONDO_TEST_HUGE") == "" || testing.Short() {
		t.Skip("needs 5 GiB of memory: set RONDO_TEST_HUGE=1, and leave out -short")
	}
	const n = 1<<28 + 3
	src, dst := ramp(n, 0), make([]int64, n)
	for _, name := range []string{"shm", "tcp", "verbs-model"} {
		clear(dst)
		succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
			if c.Rank() == 0 {
				require.NoError(t, nbc.Isend(c, src, 1, 0).Wait(ctx))
			} else {
				require.NoError(t, nbc.Irecv(c, dst, 0, 0).Wait(ctx))
			}
		}, nbc.WithTransport(name))
		require.True(t, slices.Equal(src, dst), name)
	}
}
