package nbc_test

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestZeroRequestIsComplete(t *testing.T) {
	var r nbc.Request
	done, err := r.Test()
	require.True(t, done)
	require.NoError(t, err)
	require.NoError(t, r.Wait(t.Context()))
	<-r.Done()
}

func TestTenThousandOutstandingInOppositeOrders(t *testing.T) {
	for _, name := range []string{"shm", "verbs-model", "tcp"} {
		succeed(t, 5, func(ctx context.Context, c *nbc.Comm) {
			values := ramp(thinned(10_000, 1000), 0)
			reqs := make([]nbc.Request, len(values))
			for i := range values {
				reqs[i] = nbc.Iallreduce(c, values[i:i+1], values[i:i+1], nbc.Sum)
			}
			if c.Rank()%2 == 1 {
				slices.Reverse(reqs)
			}
			require.NoError(t, nbc.WaitAll(ctx, reqs...))
			require.NoError(t, nbc.WaitAll(ctx, reqs...), "waiting twice")
			for i, sum := range values {
				require.Equal(t, int64(5*i), sum)
			}
		}, nbc.WithTransport(name))
	}
}

func TestCompletedYieldsInOrderOfFinishing(t *testing.T) {
	order := []int{3, 0, 4, 2, 1}
	succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
		acknowledge := func() { require.NoError(t, nbc.Ibarrier(c).Wait(ctx)) }
		if c.Rank() == 1 {
			for i, tag := range order {
				acknowledge()
				time.Sleep(time.Duration(i) * 2 * time.Millisecond) // the later ones find the receiver asleep
				require.NoError(t, nbc.Isend(c, ramp(1, 0), 0, tag).Wait(ctx))
			}
			acknowledge()
			return
		}
		reqs := make([]nbc.Request, len(order)+1)
		for tag := range order {
			reqs[tag] = nbc.Irecv(c, ramp(1, 0), 1, tag)
		}
		var got []int
		for i, err := range nbc.Completed(ctx, reqs) {
			require.NoError(t, err)
			got = append(got, i)
			acknowledge()
		}
		require.Equal(t, append([]int{len(order)}, order...), got)
	})
}

// Nothing but the background can move the data that the ranks' user-defined operator sees.
func TestProgressNeedsNoCall(t *testing.T) {
	for _, procs := range []int{1, 2} {
		previous := runtime.GOMAXPROCS(procs)
		n := thinned(2<<20, 1<<16)
		var reduced atomic.Int64
		op := nbc.NewOp("count", true, func(dst, a, b []int64) {
			for i := range dst {
				dst[i] = a[i] + b[i]
			}
			reduced.Add(int64(len(dst)))
		})
		succeed(t, 4, func(ctx context.Context, c *nbc.Comm) {
			for range 200 { // teaches the rank to expect a wait straight after each start
				require.NoError(t, nbc.Ibarrier(c).Wait(ctx))
			}
			values := ramp(n, 0)
			r := nbc.Iallreduce(c, values, values, op)
			for reduced.Load() < int64(3*n) && ctx.Err() == nil {
				continue // computes, and never yields
			}
			require.NoError(t, ctx.Err())
			<-r.Done()
			require.Equal(t, int64(4*(n-1)), values[n-1])
		})
		runtime.GOMAXPROCS(previous)
	}
}

func TestMessagesKeepTheirOrderAcrossProtocols(t *testing.T) {
	lengths := []int{1, 1 << 16, 2, 0, 200, 3000, 1, 1 << 14, 1}
	for _, name := range []string{"shm", "verbs-model", "tcp"} {
		succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
			for _, peer := range []int{1 - c.Rank(), c.Rank()} {
				var reqs []nbc.Request
				got := make([][]int64, len(lengths))
				for i, n := range lengths {
					reqs = append(reqs, nbc.Isend(c, ramp(n, int64(i)), peer, 7))
				}
				for i, n := range lengths {
					got[i] = make([]int64, n)
					reqs = append(reqs, nbc.Irecv(c, got[i], peer, 7))
				}
				require.NoError(t, nbc.WaitAll(ctx, reqs...))
				for i, n := range lengths {
					require.True(t, slices.Equal(ramp(n, int64(i)), got[i]), "message %d", i)
				}
			}
		}, nbc.WithTransport(name))
	}
}

func TestSmallSendsGoInline(t *testing.T) {
	succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
		peer := 1 - c.Rank()
		require.Zero(t, nbc.Isend(c, ramp(2, 0), peer, 0))
		require.Zero(t, nbc.Isend(c, ramp(2, 0), nbc.NoRank, 0))
		require.NoError(t, nbc.WaitAll(ctx,
			nbc.Isend(c, ramp(3, 0), peer, 0), nbc.Irecv(c, ramp(2, 0), peer, 0), nbc.Irecv(c, ramp(3, 0), peer, 0),
			nbc.Ibarrier(c), nbc.Ibarrier(c)))
		require.Equal(t, nbc.Counters{
			Collectives: 2, Sends: 2, InlineSends: 1, Receives: 2, CacheHits: 1, CacheMisses: 1,
			BytesSent: map[string]uint64{"shm": 40},
		}, c.Counters())
	}, nbc.WithInlineLimit(16))
}

func TestGoroutinesShareARank(t *testing.T) {
	succeed(t, 3, func(ctx context.Context, c *nbc.Comm) {
		var workers sync.WaitGroup
		for worker := range 4 {
			own, err := c.Dup(ctx)
			require.NoError(t, err)
			workers.Go(func() {
				for i := range thinned(100, 10) {
					d, err := own.Dup(ctx)
					require.NoError(t, err)
					values, got := ramp(1+i*i, int64(worker)), ramp(1, -1)
					require.NoError(t, nbc.WaitAll(ctx, nbc.Iallreduce(d, values, values, nbc.Sum),
						nbc.Isend(c, ramp(1, int64(i)), (c.Rank()+1)%3, worker), nbc.Irecv(c, got, (c.Rank()+2)%3, worker)))
					require.Equal(t, []int64{int64(3 * worker), int64(i)}, []int64{values[0], got[0]})
					require.NoError(t, d.Close())
				}
			})
		}
		workers.Wait()
	})
}
