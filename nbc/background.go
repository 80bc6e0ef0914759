package nbc

import (
	"sync"
	"time"
)

// The background goroutine turns the engine when no caller does. It is in one of
// three states:
//
//   - ticking, while the program keeps calling: it looks in now and then, in case
//     an operation was left unattended;
//   - driving such an operation, until a caller comes back;
//   - parked on the transports, with nothing to do and no timer but for probes.
//
// Waking it costs microseconds, which a program that waits straight after starting
// should not pay. So a start wakes it only if the program has lately stayed away
// after starting, or the operation is so long that the cost does not show.
type background struct {
	entered bool // by a caller, since the last look
	starts  uint32
	parked  bool
	aside   int // waiting callers that will be back in a moment

	absences uint8 // a bit for each recent sample: the caller stayed away
	leftAt   time.Duration

	// condition is what Close waits for.
	condition func() bool
	fulfilled chan struct{}

	bell    chan struct{}
	stop    chan struct{}
	stopped sync.WaitGroup
}

const (
	shortestTick = 500 * time.Microsecond
	longestTick  = 4 * time.Millisecond
	probePeriod  = 100 * time.Millisecond

	// backgroundSpin is short, since the program may need this CPU.
	backgroundSpin = 30 * time.Microsecond

	absence         = 15 * time.Microsecond
	sampleEvery     = 64
	sampledBytes    = 32 << 10
	handedOverBytes = 8 << 20
)

var epoch = time.Now()

func now() time.Duration { return time.Since(epoch) }

// rouse wakes the background goroutine. It needs no lock.
func (b *background) rouse() {
	select {
	case b.bell <- struct{}{}:
	default:
	}
}

// expectAbsence is called when a caller leaves an operation of some size running.
func (n *node) expectAbsence(bytes int) {
	if n.absences != 0 || bytes >= handedOverBytes {
		n.rouse()
	}
	n.leftAt = now()
	n.notices.Or(reminder)
}

// noteCaller is called for the first caller after the background goroutine has looked
// in, or after expectAbsence.
func (b *background) noteCaller() {
	b.entered = true
	if b.parked { // the call may leave work behind
		b.parked = false
		b.rouse()
	}
	if b.leftAt != 0 {
		b.absences <<= 1
		if now()-b.leftAt > absence {
			b.absences |= 1
		}
		b.leftAt = 0
	}
}

// serve is the background goroutine.
func (n *node) serve() {
	timer := time.NewTimer(shortestTick)
	defer timer.Stop()
	tick, nextProbe := shortestTick, now()+probePeriod
	failed := n.job.Failed()
	for {
		select {
		case <-n.bell:
			tick = shortestTick
		case <-timer.C:
			tick = min(2*tick, longestTick)
		case <-failed:
			n.abort(n.errorOf(n.job.Failure()))
			failed = nil
		case <-n.stop:
			return
		}
		if now() >= nextProbe {
			n.acquire()
			n.engine.Probe()
			nextProbe = now() + probePeriod
		} else if !n.tryAcquire() {
			timer.Reset(tick)
			continue
		}
		n.parked = false
		if n.aside == 0 && (!n.entered || n.engine.Busy()) {
			n.drive()
		}
		n.checkFault()
		n.checkCondition()
		n.entered = false
		n.notices.Or(reminder)
		switch {
		case !n.parked:
			timer.Reset(tick)
		case n.engine.Busy() && n.err == nil:
			timer.Reset(nextProbe - now())
		default:
			timer.Stop()
		}
		n.release()
	}
}

// drive turns the engine until a caller wants it, or until it can park.
func (n *node) drive() {
	lastMoved := now()
	for !n.contended() {
		select {
		case <-n.stop:
			return
		default:
		}
		if n.engine.Turn() {
			n.checkCondition()
			lastMoved = now()
		} else if n.sharesCPU || !n.engine.Busy() || now()-lastMoved > backgroundSpin {
			if n.parked = n.engine.Arm(); n.parked {
				return
			}
		}
	}
}

// await has the background goroutine turn the engine until condition holds or the
// job fails. It is called, and returns, with the lock held.
func (n *node) await(condition func() bool) {
	if n.checkFault(); n.err != nil || condition() {
		return
	}
	fulfilled := make(chan struct{})
	n.condition, n.fulfilled = condition, fulfilled
	n.handOver()
	<-fulfilled
	n.enter()
}

func (n *node) checkCondition() {
	if n.condition != nil && (n.err != nil || n.condition()) {
		n.condition = nil
		close(n.fulfilled)
	}
}

// handOver is leave for a caller that is about to sleep.
func (n *node) handOver() {
	n.leave()
	n.rouse()
}
