package nbc_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

const reentered = "the operator called the library"

// reduceCalling is an Iallreduce of n elements whose operator calls f.
func reduceCalling(ctx context.Context, c *nbc.Comm, n int, f func()) error {
	op := nbc.NewOp("calling", true, func(dst, a, _ []int64) {
		f()
		copy(dst, a)
	})
	return nbc.Iallreduce(c, ramp(n, 0), ramp(n, 0), op).Wait(ctx)
}

// Long enough for a goroutine that waits for a rank to look at its stack several times.
const stall = 100 * time.Millisecond

func TestAnOperatorThatCallsItsOwnRankFailsTheJob(t *testing.T) {
	for name, call := range map[string]func(context.Context, *nbc.Comm, nbc.Request){
		"Ibarrier":       func(_ context.Context, c *nbc.Comm, _ nbc.Request) { nbc.Ibarrier(c) },
		"Wait":           func(ctx context.Context, _ *nbc.Comm, r nbc.Request) { _ = r.Wait(ctx) },
		"Close":          func(_ context.Context, c *nbc.Comm, _ nbc.Request) { _ = c.Close() },
		"Make":           func(_ context.Context, c *nbc.Comm, _ nbc.Request) { _, _ = nbc.Make[int](c, 1) },
		"from deep down": func(_ context.Context, c *nbc.Comm, _ nbc.Request) { descend(300, func() { c.Counters() }) },
	} {
		t.Run(name, func(t *testing.T) {
			for _, n := range []int{1, 1 << 16} {
				failEverywhere(t, 3, func(ctx context.Context, c *nbc.Comm) {
					pending := nbc.Irecv(c, ramp(1, 0), c.Rank(), 0)
					descend(100, func() {
						require.ErrorIs(t, reduceCalling(ctx, c, n, func() { call(ctx, c, pending) }), nbc.ErrAborted)
					})
				}, nbc.ErrAborted, reentered)
			}
		})
	}
}

func descend(frames int, f func()) {
	if frames == 0 {
		f()
		return
	}
	descend(frames-1, f)
}

func TestAbortInAnOperatorKeepsItsCause(t *testing.T) {
	failEverywhere(t, 3, func(ctx context.Context, c *nbc.Comm) {
		err := reduceCalling(ctx, c, 1, func() {
			c.Abort(errBoom)
			t.Error("Abort returned while the operator had the buffers")
		})
		require.ErrorIs(t, err, errBoom)
	}, nbc.ErrAborted, "Iallreduce", "): boom")
}

func TestAnOperatorIsCaughtOnTheBackgroundGoroutine(t *testing.T) {
	started := make(chan struct{})
	failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
		op := nbc.NewOp("calling", true, func(_, _, _ []int64) { c.Counters() })
		if c.Rank() == 1 {
			<-started
		}
		nbc.Ireduce(c, ramp(1, 0), ramp(1, 0), op, 0)
		if c.Rank() == 0 {
			close(started)
		}
		<-ctx.Done()
	}, nbc.ErrAborted, "Ireduce", reentered)
}

func TestAnOperatorIsCaughtBehindOtherCallers(t *testing.T) {
	failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
		var others sync.WaitGroup
		defer others.Wait()
		require.Error(t, reduceCalling(ctx, c, 1, func() {
			for range 3 {
				others.Go(func() { c.Counters() })
			}
			time.Sleep(stall)
			c.Counters()
		}))
	}, nbc.ErrAborted, reentered)
}

// meeting lets the operators of two goroutine ranks get hold of each other's rank.
type meeting struct {
	comms   [2]*nbc.Comm
	arrived [2]chan struct{}
}

func newMeeting() *meeting {
	return &meeting{arrived: [2]chan struct{}{make(chan struct{}), make(chan struct{})}}
}

// operator calls f once, when both ranks are inside their operators.
func (m *meeting) operator(c *nbc.Comm, f func(other *nbc.Comm)) func() {
	return sync.OnceFunc(func() {
		m.comms[c.Rank()] = c
		close(m.arrived[c.Rank()])
		<-m.arrived[1-c.Rank()]
		f(m.comms[1-c.Rank()])
	})
}

func TestOperatorsThatWaitForEachOtherFailTheJob(t *testing.T) {
	for _, n := range []int{1, 1 << 16} { // the longer is read from the other rank's buffer
		m := newMeeting()
		failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
			_ = reduceCalling(ctx, c, n, m.operator(c, func(other *nbc.Comm) { other.Counters() })) // one rank may succeed
		}, nbc.ErrAborted, reentered)
	}
}
