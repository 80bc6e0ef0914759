package nbc

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// A waiting caller turns the engine itself. While nothing moves it spins, then gives
// way between turns, and at last sleeps and leaves the engine to the background
// goroutine. A rank that shares its CPU gives way from the start, unless an answer is
// due sooner than a context switch would end.
const (
	turnsPerLook = 64 // between looks at the clock and the context
	spinTime     = 300 * time.Microsecond
	// The threads of goroutine ranks are not bound, and may find themselves on one CPU.
	unboundSpinTime = 10 * time.Microsecond
	awakeTime       = 2 * time.Millisecond

	// An operation of less than briefBytes gets its answer from a running peer within
	// briefTurns, or else that peer is busy with something else.
	briefBytes = 32 << 10
	briefTurns = 64

	// localYields is how often a goroutine rank stays on its CPU before it lets the
	// scheduler balance the load.
	localYields = 32
)

// enterToWait is enter for a call that asks about a request.
func (n *node) enterToWait() {
	if n.enter(); n.recording > 0 && insideRecord() {
		n.fail(&Error{Kind: ErrArgument, Op: "Prepare", Rank: n.rank, Err: errWaitInRecord})
	}
}

var errWaitInRecord = errors.New("a request was waited for inside record, where calls are only recorded")

// wait returns when r has finished or, if anyOf is not nil, when that holds an index.
// It is called, and returns, with the lock held.
func (n *node) wait(ctx context.Context, r Request, anyOf chan int) {
	if n.tracer == nil {
		n.turnUntil(ctx, r, anyOf)
		return
	}
	call, start := r.op.Description(), n.tracer.Now()
	n.turnUntil(ctx, r, anyOf)
	n.tracer.Waited(call, start)
}

func (n *node) turnUntil(ctx context.Context, r Request, anyOf chan int) {
	var idleSince time.Duration
	spins := 0
	for turn := 0; ; turn++ {
		looks := turn%turnsPerLook == 0
		if looks && ctx.Err() != nil {
			n.giveUp(ctx, r)
			return
		}
		moved := n.engine.Turn()
		n.checkFault()
		if r.finished() || len(anyOf) > 0 {
			return
		}
		var idle time.Duration
		if moved {
			idleSince = 0
		} else if looks && turn > 0 {
			if idleSince == 0 {
				idleSince = now()
			}
			idle = now() - idleSince
		}
		switch {
		case idle > awakeTime:
			n.sleep(ctx, r, anyOf)
			turn, idleSince = -1, 0
		case idle > spinTime:
			yieldCPU()
			n.stepAside(runtime.Gosched)
		case idle > unboundSpinTime && n.inProcess:
			yieldCPU()
		case n.contended():
			n.stepAside(runtime.Gosched)
		case n.sharesCPU && !moved && !n.answerIsDue(spins):
			spins = 0
			n.giveWay()
		default:
			if !moved {
				memory.Pause()
				spins++
			}
			continue
		}
		if r.finished() || len(anyOf) > 0 {
			return
		}
	}
}

// answerIsDue reports whether spinning on is likely to beat a context switch.
func (n *node) answerIsDue(spins int) bool {
	return n.brief && spins < briefTurns && n.engine.AwaitsOnlyRunning()
}

// giveWay lets a rank that shares this CPU run.
func (n *node) giveWay() {
	switch n.yields++; {
	case n.turnTaker != nil:
		n.turnTaker.GiveWay(yieldCPU)
	case !n.inProcess:
		yieldCPU()
	case n.yields%localYields != 0:
		n.stepAside(yieldLocally)
	default:
		yieldCPU()
		n.stepAside(runtime.Gosched)
	}
}

// stepAside lets other goroutines run, and have the lock.
func (n *node) stepAside(yield func()) {
	n.aside++
	n.release()
	yield()
	n.enter()
	n.aside--
}

// sleep blocks until r or any of anyOf finishes, or ctx ends.
func (n *node) sleep(ctx context.Context, r Request, anyOf chan int) {
	finished := anyOf
	if anyOf == nil {
		finished = n.takeWaiter()
		r.op.Watch(finished, 0)
	}
	n.handOver()
	select {
	case index := <-finished:
		n.enter()
		if anyOf == nil {
			n.waiters = append(n.waiters, finished)
		} else {
			anyOf <- index
		}
	case <-ctx.Done():
		n.enter()
	}
}

func (n *node) takeWaiter() chan int {
	last := len(n.waiters) - 1
	if last < 0 {
		return make(chan int, 1)
	}
	waiter := n.waiters[last]
	n.waiters = n.waiters[:last]
	return waiter
}

// giveUp aborts the job, because ctx ended while r was running.
func (n *node) giveUp(ctx context.Context, r Request) {
	cause := ctx.Err()
	if why := context.Cause(ctx); !errors.Is(why, cause) {
		cause = fmt.Errorf("%w: %w", cause, why)
	}
	d, peers := r.op.Description(), n.engine.Awaited(r.op)
	n.fail(&Error{
		Kind: ErrAborted, Rank: n.rank, Op: d.Name, Round: r.op.Round(), Peers: peers,
		Err: fmt.Errorf("%s was waiting for %s in round %d: %w", d.Text, describeRanks(peers), r.op.Round(), cause),
	})
}

func describeRanks(ranks []int) string {
	switch len(ranks) {
	case 0:
		return "its own copying"
	case 1:
		return fmt.Sprint("rank ", ranks[0])
	}
	return "ranks " + describeList(ranks)
}
