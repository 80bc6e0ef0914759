package shm

import (
	"context"
	"fmt"
	"sync"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport"
)

// Goroutine ranks lend everything but short messages, so they need few cells.
const (
	goroutineBudget  = 1 << 20
	goroutineCell    = 8 << 10
	goroutineLendMin = goroutineCell + 1
)

// heap is what the goroutine ranks of a job share.
type heap struct {
	geometry geometry
	boards   []byte
	pairs    []heapPair
	wakes    []func()
}

type heapPair struct {
	once   sync.Once
	memory []byte
	// borrowing is held, by direction, while a lent buffer is being read.
	borrowing [2]sync.Mutex
}

func (h *heap) pairMemory(low, high int) []byte {
	pair := &h.pairs[pairIndex(low, high)]
	pair.once.Do(func() { pair.memory = memory.Aligned(h.geometry.pairSize()) })
	return pair.memory
}

func (h *heap) wake(rank int) { h.wakes[rank]() }

func (h *heap) borrowing(lender, borrower int) *sync.Mutex {
	if lender < borrower {
		return &h.pairs[pairIndex(lender, borrower)].borrowing[0]
	}
	return &h.pairs[pairIndex(borrower, lender)].borrowing[1]
}

type goroutines struct {
	endpoint
	heap  *heap
	peers []goroutineLink
}

func openGoroutines(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
	h, err := transport.Share(ctx, cfg, func() *heap {
		return &heap{
			geometry: geometryFor(cfg.Size, goroutineBudget, goroutineCell),
			boards:   memory.Aligned(boardsSize(cfg.Size)),
			pairs:    make([]heapPair, pairIndex(0, cfg.Size)),
			wakes:    make([]func(), cfg.Size),
		}
	})
	if err != nil {
		return nil, err
	}
	h.wakes[cfg.Rank] = cfg.Wake // no peer calls it before we have been armed
	t := &goroutines{heap: h, peers: make([]goroutineLink, cfg.Size)}
	t.init(h, cfg.Rank, cfg.Size, h.geometry, h.boards, cfg.Wake)
	for peer := range t.peers {
		if l := &t.peers[peer]; peer != cfg.Rank {
			l.init(&t.endpoint, peer)
			l.borrowing = h.borrowing(peer, cfg.Rank)
		}
	}
	return t, nil
}

func (t *goroutines) Link(peer int) (transport.Link, error) {
	if peer < 0 || peer >= len(t.peers) || peer == t.self {
		return nil, fmt.Errorf("rank %d is not a peer", peer)
	}
	return &t.peers[peer], nil
}

// Revoke waits for readers, as the race detector would rightly blame a read that
// overlapped the caller's next write.
func (t *goroutines) Revoke() {
	t.revoke()
	for peer := range t.peers {
		if peer != t.self {
			reading := t.heap.borrowing(t.self, peer)
			reading.Lock()
			reading.Unlock() //nolint:staticcheck // taking the lock is the wait
		}
	}
}

func (t *goroutines) Close() error {
	t.Revoke()
	return nil
}

// goroutineLink reads lent buffers in place.
type goroutineLink struct {
	link
	borrowing *sync.Mutex
}

func (*goroutineLink) Lend(src []byte, _ transport.Loan) (transport.Token, bool) {
	return transport.Token{A: uint64(memory.Address(src))}, len(src) >= goroutineLendMin
}

func (l *goroutineLink) Borrow(t transport.Token, off, n int) []byte {
	l.borrowing.Lock()
	if l.peerRevoked() {
		l.borrowing.Unlock()
		return nil
	}
	return heapBytes(uintptr(t.A)+uintptr(off), n)
}

func (l *goroutineLink) Return() bool {
	l.borrowing.Unlock()
	return true
}

func (*goroutineLink) Fetch(transport.Token, int, []byte) bool { return false }
