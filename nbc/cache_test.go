package nbc_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

// missesIn returns how many schedules f has c compile.
func missesIn(c *nbc.Comm, f func()) uint64 {
	before := c.Counters().CacheMisses
	f()
	return c.Counters().CacheMisses - before
}

// bcastLengths broadcasts each length of a range once.
func bcastLengths(ctx context.Context, t *testing.T, c *nbc.Comm, from, to int) {
	buf := make([]byte, to)
	for n := from; n < to; n++ {
		require.NoError(t, nbc.Ibcast(c, buf[:n], 0).Wait(ctx))
	}
}

// settlingLaps is far more than a cycle needs, though sightings are forgotten at random.
const settlingLaps = 20

func TestLengthsSeenOnceDisplaceNothing(t *testing.T) {
	succeed(t, 1, func(ctx context.Context, c *nbc.Comm) {
		hot := func() { bcastLengths(ctx, t, c, 0, 200) }
		for range settlingLaps {
			hot()
		}
		bcastLengths(ctx, t, c, 200, 5000)
		require.Zero(t, missesIn(c, hot))
	})
}

func TestACycleOfShapesEndsUpCached(t *testing.T) {
	for _, shapes := range []int{2, 40, 900} {
		succeed(t, 1, func(ctx context.Context, c *nbc.Comm) {
			lap := func() { bcastLengths(ctx, t, c, 0, shapes) }
			for i := range settlingLaps {
				bcastLengths(ctx, t, c, 1000+500*i, 1500+500*i)
				lap()
			}
			require.Zero(t, missesIn(c, lap), "%d shapes", shapes)
		})
	}
}

func TestANewLengthIsCompiledOnceIfItComesBackSoon(t *testing.T) {
	succeed(t, 1, func(ctx context.Context, c *nbc.Comm) {
		bcastLengths(ctx, t, c, 0, 100)
		require.EqualValues(t, 1, missesIn(c, func() {
			for range 3 {
				bcastLengths(ctx, t, c, 100, 101)
				bcastLengths(ctx, t, c, 0, 32) // these compete for its place among the recent
			}
		}))
	})
}

func TestChangingLengthsLeaveRunningCallsAndPlansAlone(t *testing.T) {
	const calls = 100
	started := make(chan struct{})
	succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
		var bufs [][]int64
		var reqs []nbc.Request
		startAll := func(c *nbc.Comm) {
			for n := range calls {
				bufs = append(bufs, ramp(n+1, int64(c.Rank())))
				buf := bufs[len(bufs)-1]
				reqs = append(reqs, nbc.Iallreduce(c, buf, buf, nbc.Max))
			}
		}
		if c.Rank() == 1 {
			<-started
		}
		startAll(c)
		if c.Rank() == 0 {
			close(started)
		}
		require.NoError(t, nbc.WaitAll(ctx, reqs...))
		plan, err := nbc.Prepare(ctx, c, startAll)
		require.NoError(t, err)
		require.NoError(t, plan.Start().Wait(ctx))
		for _, buf := range bufs {
			require.Equal(t, ramp(len(buf), 1), buf)
		}
	})
}

func TestAReusedEntryKeepsNothingOfItsLastCall(t *testing.T) {
	succeed(t, 3, func(ctx context.Context, c *nbc.Comm) {
		for n := 1; n < 100; n++ {
			root := n % 3
			all, mine := make([]int64, 3*n), ramp(n, int64(c.Rank()*n))
			if n%2 == 0 {
				mine = append(all[c.Rank()*n:][:0], mine...)
			}
			require.NoError(t, nbc.Igather(c, all, mine, root).Wait(ctx))
			if c.Rank() == root {
				require.Equal(t, ramp(3*n, 0), all)
			}
			require.NoError(t, nbc.Iallreduce(c, mine, mine, []nbc.Op{nbc.Min, nbc.Max}[n%2]).Wait(ctx))
			require.Equal(t, ramp(n, int64(n%2*2*n)), mine)
		}
	})
}

func TestAMismatchQuotesALengthWhoseEntryWasReused(t *testing.T) {
	failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
		bcastLengths(ctx, t, c, 0, 100)
		// Each rank is the root of the first, so neither receives anything.
		nbc.Ibcast(c, make([]byte, 100), c.Rank())
		nbc.Ibcast(c, make([]byte, 101), 0)
	}, nbc.ErrMismatch, "Ibcast(100 × uint8, root 0)", "Ibcast(100 × uint8, root 1)")
}

// changingCalls take a length that is at most that of buf.
var changingCalls = map[string]func(c *nbc.Comm, buf []float32, n int) nbc.Request{
	"Ibcast": func(c *nbc.Comm, buf []float32, n int) nbc.Request { return nbc.Ibcast(c, buf[:n], 0) },
	"Iallreduce": func(c *nbc.Comm, buf []float32, n int) nbc.Request {
		return nbc.Iallreduce(c, buf[:n], buf[:n], nbc.Avg)
	},
	"Iallgatherv": func(c *nbc.Comm, buf []float32, n int) nbc.Request {
		return nbc.Iallgatherv(c, [][]float32{buf[:n]}, buf[:n])
	},
	"IreduceScatterv": func(c *nbc.Comm, buf []float32, n int) nbc.Request {
		return nbc.IreduceScatterv(c, buf[:n], buf[:n], []int{n}, nbc.Sum)
	},
}

func TestANewLengthAllocatesOnlyItsDescription(t *testing.T) {
	for name, start := range changingCalls {
		succeed(t, 1, func(ctx context.Context, c *nbc.Comm) {
			buf, n := make([]float32, 2000), 0
			allocations := testing.AllocsPerRun(len(buf)-1, func() {
				if n++; start(c, buf, n).Wait(ctx) != nil {
					t.Error(name, "failed")
				}
			})
			require.LessOrEqual(t, allocations, 2.0, name)
		})
	}
}

// BenchmarkChangingLengths has one rank work in place, so it times compiling alone.
func BenchmarkChangingLengths(b *testing.B) {
	for name, start := range changingCalls {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			succeed(b, 1, func(ctx context.Context, c *nbc.Comm) {
				buf := make([]float32, 1<<20)
				for n := 0; b.Loop(); n++ {
					if err := start(c, buf, n%len(buf)).Wait(ctx); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}
