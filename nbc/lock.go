package nbc

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// lock guards a rank. Releasing it is a plain store, where sync.Mutex would wait for
// the frame that was just written to reach its peer. So nobody wakes a contender: the
// first in the queue polls, and whoever holds the lock for long watches for it.
type lock struct {
	// state is held, or else a copy of notices from when the lock was released. So one
	// compare-and-swap both takes the lock and finds that nothing else needs doing.
	state   uint32
	notices atomic.Uint32
	queue   sync.Mutex
}

const (
	held      = 1 << iota
	reminder  // the next caller has something to attend to
	contender // counts them, from this bit up
)

func (l *lock) contended() bool { return l.notices.Load() >= contender }

// acquirePlainly succeeds if the lock is free, with no notice on it.
func (l *lock) acquirePlainly() bool { return atomic.CompareAndSwapUint32(&l.state, 0, held) }

func (l *lock) tryAcquire() bool { return !l.contended() && l.take() }

func (l *lock) take() bool {
	state := atomic.LoadUint32(&l.state)
	return state != held && atomic.CompareAndSwapUint32(&l.state, state, held)
}

func (l *lock) release() { memory.Publish(&l.state, l.notices.Load()) }

// acquireWatching waits for the lock. Once that has taken long, it calls stalled every
// few milliseconds, which may panic.
func (l *lock) acquireWatching(stalled func()) {
	const spins, yields, sleepsPerLook = 50, 1000, 16
	l.notices.Add(contender)
	defer l.notices.Add(^uint32(contender - 1))
	l.queue.Lock()
	for tries := 0; !l.take(); tries++ {
		switch {
		case tries < spins:
			memory.Pause()
		case tries == spins:
			yieldCPU() // the holder is probably another thread on this CPU
		case tries < yields:
			runtime.Gosched()
			yieldCPU()
		case tries%sleepsPerLook == 0:
			l.queue.Unlock() // the holder itself may be further back, and needs its own look
			stalled()
			l.queue.Lock()
		default:
			time.Sleep(50 * time.Microsecond)
		}
	}
	l.queue.Unlock()
}
