package transporttest

import (
	"context"
	"crypto/rand"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/rondo-hpc/rondo/transport"
)

// patience bounds one wait. It is long enough for an emulated machine, and a
// test that passes never spends it.
const patience = time.Minute

// Rank is one opened end of a transport. It is also the testify TestingT of
// the goroutine that Each gives it.
type Rank struct {
	transport.Transport
	ID int

	t      testing.TB
	wake   chan struct{}
	failed <-chan struct{} // another rank of the same Each gave up
	closed bool
}

// Open opens size ranks inside this process, and closes them when the test
// ends. Of base it keeps InProcess, Addr, Interface, Device and GID. Addr
// defaults to loopback.
func Open(t testing.TB, open transport.Opener, size int, base transport.Config) []*Rank {
	t.Helper()
	base.Size, base.Secret = size, []byte(rand.Text())
	if !base.Addr.IsValid() {
		base.Addr = netip.MustParseAddr("127.0.0.1")
	}
	// The context ends with the opening, which a transport must outlive.
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	meeting := &meeting{size: size}
	ranks := make([]*Rank, size)
	for id := range ranks {
		r := &Rank{ID: id, t: t, wake: make(chan struct{}, 1)}
		ranks[id] = r
		cfg := base
		cfg.Rank = id
		cfg.Allgather = func(ctx context.Context, mine []byte) ([][]byte, error) { return meeting.allgather(ctx, id, mine) }
		cfg.Wake = func() {
			select {
			case r.wake <- struct{}{}:
			default:
			}
		}
		group.Go(func() error {
			opened, err := open(ctx, cfg)
			if err == nil {
				r.Transport = opened
				t.Cleanup(func() { assert.NoError(t, r.Close(), "closing rank %d", id) })
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	return ranks
}

// Each runs f for every rank, on a goroutine each. A rank whose f has returned
// goes on polling, as the engine would, until all have.
func Each(ranks []*Rank, f func(r *Rank)) {
	failure, fail := context.WithCancel(context.Background())
	defer fail()
	var working, running sync.WaitGroup
	finished := make(chan struct{})
	working.Add(len(ranks))
	for _, r := range ranks {
		r.failed = failure.Done()
		running.Go(func() {
			done := sync.OnceFunc(working.Done)
			defer done()
			defer fail() // harmless once all have finished
			f(r)
			done()
			r.await(func() bool { return isClosed(finished) }, finished)
		})
	}
	working.Wait()
	close(finished)
	running.Wait()
	if t := ranks[0].t; t.Failed() {
		t.FailNow()
	}
}

// Errorf fails the test, naming the rank.
func (r *Rank) Errorf(format string, args ...any) {
	r.t.Errorf("rank %d: "+format, append([]any{r.ID}, args...)...)
}

// FailNow ends the rank's goroutine, and with it those of the other ranks.
func (r *Rank) FailNow() { runtime.Goexit() }

// Close closes the transport unless the test already has.
func (r *Rank) Close() error {
	if r.closed {
		return nil
	}
	r.closed = true
	return r.Transport.Close()
}

// To returns the link to a peer that must be reachable.
func (r *Rank) To(peer int) transport.Link {
	link, err := r.Link(peer)
	require.NoError(r, err)
	return link
}

// Until turns the transport inside Each until done reports true. It sleeps
// whenever Arm allows, so that a lost wake-up fails the test.
func (r *Rank) Until(done func() bool) { r.await(done, nil) }

// Put sends one frame, waiting for room, and leaves Flush to the caller.
func (r *Rank) Put(link transport.Link, h transport.Header, body []byte) {
	if !link.Send(h, body) {
		r.Until(func() bool { return link.Send(h, body) })
	}
}

// Next waits for a frame, and leaves Release to the caller.
func (r *Rank) Next(link transport.Link) (transport.Header, []byte) {
	h, body, ok := link.Peek()
	if !ok {
		r.Until(func() bool {
			h, body, ok = link.Peek()
			return ok
		})
	}
	return h, body
}

// await is Until, and also tries done again when interrupt is closed.
func (r *Rank) await(done func() bool, interrupt <-chan struct{}) {
	deadline := time.NewTimer(patience)
	defer deadline.Stop()
	for turn := 0; ; turn++ {
		r.Flush()
		moved, err := r.Poll()
		require.NoError(r, err)
		if done() {
			return
		}
		r.Flush()
		asleep := !moved && r.arm()
		var wake <-chan struct{} = r.wake
		if !asleep {
			wake = atOnce
		}
		if !asleep && !moved {
			yield(turn)
		}
		select {
		case <-wake:
		case <-interrupt:
		case <-r.failed:
			if !isClosed(interrupt) {
				r.FailNow()
			}
		case <-deadline.C:
			require.FailNow(r, "stalled", "waited %v; asleep after Arm: %v", patience, asleep)
		}
	}
}

// yield naps now and then, as Go's poller only runs promptly on an idle thread.
func yield(turn int) {
	runtime.Gosched()
	if turn%64 == 63 {
		time.Sleep(50 * time.Microsecond)
	}
}

// arm forgets earlier wake-ups, which could hide a lost one, and arms.
func (r *Rank) arm() bool {
	select {
	case <-r.wake:
	default:
	}
	return r.Arm()
}

// pollAWhile turns the transport until things have settled.
func (r *Rank) pollAWhile() {
	over := make(chan struct{})
	time.AfterFunc(settle, func() { close(over) })
	r.pollUntil(over)
}

// pollUntil turns the transport until a signal from outside it.
func (r *Rank) pollUntil(signal <-chan struct{}) {
	r.await(func() bool { return isClosed(signal) }, signal)
}

var atOnce = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// meeting is Config.Allgather for the ranks of one Open.
type meeting struct {
	size int

	mu      sync.Mutex
	parts   [][]byte
	arrived int
	full    chan struct{}
}

func (m *meeting) allgather(ctx context.Context, rank int, mine []byte) ([][]byte, error) {
	m.mu.Lock()
	if m.arrived == 0 {
		m.parts, m.full = make([][]byte, m.size), make(chan struct{})
	}
	parts, full := m.parts, m.full
	parts[rank] = slices.Clone(mine)
	if m.arrived = (m.arrived + 1) % m.size; m.arrived == 0 {
		close(full)
	}
	m.mu.Unlock()
	select {
	case <-full:
		return slices.Clone(parts), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
