package transporttest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
)

func (s suite) links(t *testing.T) {
	s.open(t, 1)
	ranks := s.open(t, 3)
	for _, r := range ranks {
		for _, peer := range ranks {
			if peer == r {
				continue
			}
			link, err := r.Link(peer.ID)
			require.NoError(t, err)
			again, _ := r.Link(peer.ID)
			require.True(t, link == again, "Link must return the same link on every call")
			back, err := peer.Link(r.ID)
			require.NoError(t, err)
			require.Equal(t, link.Limits(), back.Limits())
			require.GreaterOrEqual(t, link.Limits().Body, transport.MinBody)
			require.GreaterOrEqual(t, link.Limits().Eager, 0)
			require.LessOrEqual(t, link.Limits().Eager, 1<<20)
			_, _, ok := link.Peek()
			require.False(t, ok, "a frame that nobody sent")
		}
	}
}

func (s suite) bodySizes(t *testing.T) {
	Each(s.open(t, 2), func(r *Rank) {
		link := r.other()
		limits := link.Limits()
		var sizes []int
		for size := range scaled(transport.MinBody, 300) {
			sizes = append(sizes, size)
		}
		for power := 512; power < limits.Body; power *= 2 {
			sizes = append(sizes, power-33, power-24, power-1, power, power+1, 0)
		}
		sizes = append(sizes, limits.Body-1, limits.Body, 0, limits.Body, limits.Body, 1)
		r.exchange(sizes, link)
		for _, size := range sizes { // alone, a frame may take another path than in a burst
			r.exchange([]int{size}, link)
		}
		require.Equal(r, limits, link.Limits())
		r.pollAWhile()
		_, _, ok := link.Peek()
		require.False(r, ok, "a frame that nobody sent")
	})
}

func (s suite) peekedBodyStaysValid(t *testing.T) {
	const replies = 64
	answered := make(chan int, 1)
	Each(s.connected(t), func(r *Rank) {
		link := r.other()
		size := link.Limits().Body
		if r.ID == 1 {
			for range replies {
				link.send(size)
			}
			for range receiveFrom(r, answered) {
				link.receive(size)
			}
			return
		}
		for n := range replies {
			h, body := r.Next(link)
			if n == 0 {
				for link.sent < replies && link.trySend(size) {
					r.Flush()
				}
				time.Sleep(settle)
				answered <- link.sent
			}
			r.Flush()
			r.requireBytes(payload(n+1, size), body, "after Send and Flush, frame", n)
			again, _, _ := link.Peek()
			require.Equal(r, h, again)
			link.receive(size)
		}
	})
}

// receiveFrom turns the transport until another rank's goroutine sends a value.
func receiveFrom[T any](r *Rank, c <-chan T) (value T) {
	arrived := make(chan struct{})
	failed := r.failed
	go func() {
		select {
		case value = <-c:
			close(arrived)
		case <-failed:
		}
	}()
	r.pollUntil(arrived)
	return value
}

// idleUntil waits for a signal with no call to the transport.
func (r *Rank) idleUntil(signal <-chan struct{}) {
	select {
	case <-signal:
	case <-r.failed:
		r.FailNow()
	case <-time.After(patience):
		require.FailNow(r, "stalled", "no signal in %v", patience)
	}
}

func (s suite) flushAloneDelivers(t *testing.T) {
	arrived := make(chan struct{})
	Each(s.connected(t), func(r *Rank) {
		link := r.other()
		if r.ID == 0 {
			link.send(100)
			r.Flush()
			r.idleUntil(arrived)
		} else {
			link.receive(100)
			close(arrived)
		}
	})
}

func (s suite) simultaneousFirstUse(t *testing.T) {
	for round := range scaled(12, 3) {
		size := 2 + round%3*2
		t.Run(fmt.Sprint(size, "ranks"), func(t *testing.T) {
			Each(s.open(t, size), func(r *Rank) {
				time.Sleep(time.Duration(r.ID*(round/3)) * 50 * time.Microsecond)
				r.exchange(slices.Repeat([]int{0, 8, transport.MinBody}, 10), r.others(size)...)
			})
		})
	}
}

// fill sends until the link stays full, although its peer polls.
func (s *stream) fill(size int) {
	const tooMuch = 256 << 20
	for before := -1; s.sent > before; s.rank.pollAWhile() {
		before = s.sent
		for s.trySend(size) {
			if s.sent > tooMuch/(size+24) {
				require.FailNow(s.rank, "no back-pressure", "the link took %d frames of %d bytes that nobody released", s.sent, size)
			}
		}
	}
}

// eachSize runs a check with small and with the longest bodies.
func eachSize(t *testing.T, check func(t *testing.T, size func(transport.Link) int)) {
	t.Run("small", func(t *testing.T) { check(t, func(transport.Link) int { return 200 }) })
	t.Run("longest", func(t *testing.T) { check(t, func(l transport.Link) int { return l.Limits().Body }) })
}

// The sender sleeps on a full link, so this also checks the wake-up for room.
func (s suite) backPressure(t *testing.T) {
	eachSize(t, func(t *testing.T, sizeFor func(transport.Link) int) {
		total := make(chan int, 1)
		Each(s.connected(t), func(r *Rank) {
			link := r.other()
			size := sizeFor(link)
			if r.ID == 0 {
				link.fill(size)
				more := link.sent + 3
				total <- link.sent + more
				for range more {
					link.send(size)
				}
				return
			}
			for range receiveFrom(r, total) {
				link.receive(size)
			}
		})
	})
}

func (s suite) backPressureBothWays(t *testing.T) {
	eachSize(t, func(t *testing.T, sizeFor func(transport.Link) int) {
		sent := [2]chan int{make(chan int, 1), make(chan int, 1)}
		Each(s.connected(t), func(r *Rank) {
			link := r.other()
			size := sizeFor(link)
			link.fill(size)
			sent[r.ID] <- link.sent
			for range receiveFrom(r, sent[link.peer]) {
				link.receive(size)
			}
			r.exchange(slices.Repeat([]int{size}, 20), link)
		})
	})
}

func (s suite) fullLinkSparesOthers(t *testing.T) {
	total := make(chan int, 1)
	Each(s.open(t, 3), func(r *Rank) {
		streams := r.others(3)
		r.greet(streams...)
		next, previous := streams[0], streams[1]
		size := next.Limits().Body
		sizes := slices.Repeat([]int{size, 8}, 20)
		switch r.ID {
		case 0: // fills the link to rank 1, then talks to rank 2
			next.fill(size)
			r.exchange(sizes, previous)
			total <- next.sent - 1
		case 1: // talks to rank 2 before it releases anything from rank 0
			r.exchange(sizes, next)
			for range receiveFrom(r, total) {
				previous.receive(size)
			}
		case 2:
			r.exchange(sizes, next)
			r.exchange(sizes, previous)
		}
	})
}
