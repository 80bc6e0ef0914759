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
	held       uint32
	contenders atomic.Int32
	queue      sync.Mutex
}

func (l *lock) contended() bool { return l.contenders.Load() != 0 }

func (l *lock) tryAcquire() bool { return !l.contended() && atomic.CompareAndSwapUint32(&l.held, 0, 1) }

func (l *lock) release() { memory.Publish(&l.held, 0) }

func (l *lock) acquire() {
	const spins, yields = 50, 1000
	l.contenders.Add(1)
	l.queue.Lock()
	for tries := 0; atomic.LoadUint32(&l.held) != 0 || !atomic.CompareAndSwapUint32(&l.held, 0, 1); tries++ {
		switch {
		case tries < spins:
			memory.Pause()
		case tries == spins:
			yieldCPU() // the holder is probably another thread on this CPU
		case tries < yields:
			runtime.Gosched()
			yieldCPU()
		default:
			time.Sleep(50 * time.Microsecond)
		}
	}
	l.queue.Unlock()
	l.contenders.Add(-1)
}
