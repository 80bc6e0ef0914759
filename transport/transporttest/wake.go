package transporttest

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A frame goes round a ring, and each hop races with its receiver's Arm. The
// first lap wakes ranks whose links were never used.
func (s suite) noLostWakeUp(t *testing.T) {
	for _, size := range []int{2, 3} {
		Each(s.open(t, size), func(r *Rank) {
			streams := r.others(size)
			next, previous := streams[0], streams[len(streams)-1]
			random := rand.New(rand.NewPCG(1, uint64(r.ID)))
			if r.ID == 0 {
				time.Sleep(settle)
			}
			for range scaled(2000, 200) {
				if r.ID != 0 {
					previous.receive(8)
				}
				delay := time.Duration(random.IntN(1 << random.IntN(16)))
				for start := time.Now(); time.Since(start) < delay; {
					runtime.Gosched()
				}
				next.send(8)
				r.Flush()
				if r.ID == 0 {
					previous.receive(8)
				}
			}
		})
	}
}

// A frame that lands between the last Poll and Arm must not be slept through.
func (s suite) frameBeforeArm(t *testing.T) {
	polled, sent := make(chan struct{}), make(chan struct{})
	Each(s.connected(t), func(r *Rank) {
		link := r.other()
		if r.ID == 0 {
			r.pollUntil(polled)
			link.send(8)
			r.pollAWhile()
			close(sent)
			return
		}
		r.pollAWhile()
		close(polled)
		r.idleUntil(sent)
		if r.arm() {
			r.idleUntil(r.wake)
		}
		link.receive(8)
	})
}

// fallAsleep turns the transport until it arms and nothing wakes it.
func (r *Rank) fallAsleep() {
	for start := time.Now(); time.Since(start) < patience; {
		_, err := r.Poll()
		require.NoError(r, err)
		r.Flush()
		if r.arm() {
			select {
			case <-r.wake:
			case <-time.After(settle):
				return
			}
		}
	}
	require.FailNow(r, "an idle transport never lets its caller sleep")
}

func (s suite) useWhileArmed(t *testing.T) {
	Each(s.connected(t), func(r *Rank) {
		link := r.other()
		for range scaled(200, 20) {
			r.Arm()
			r.Arm()
			link.send(64)
			r.Flush()
			for start, turn := time.Now(), 0; !link.tryReceive(64); turn++ {
				yield(turn)
				_, err := r.Poll()
				require.NoError(r, err)
				require.Less(r, time.Since(start), patience, "polling an armed transport finds no frame")
			}
		}
	})
}

func (s suite) idleUsesNoCPU(t *testing.T) {
	const window = 100 * time.Millisecond
	ranks := s.connected(t)
	Each(ranks, func(r *Rank) { r.pollAWhile() })
	for _, r := range ranks {
		r.fallAsleep()
	}
	// The collector may be busy in any one window. A spinning transport is in all.
	least := window
	for try := 0; try < 50 && least >= window/10; try++ {
		before := cpuTime(t)
		time.Sleep(window)
		least = min(least, cpuTime(t)-before)
	}
	require.Less(t, least, window/10, "CPU time of armed ranks in %v", window)
	for _, r := range ranks {
		moved, err := r.Poll()
		require.NoError(t, err)
		require.False(t, moved, "Poll reports movement on idle links")
	}
}
