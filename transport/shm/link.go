package shm

import (
	"sync/atomic"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport"
)

// link is one rank's end of a pair's two rings.
type link struct {
	out, in  []slot // nil until either rank sends
	sent     uint32 // frames; like all the counters, these wrap
	sendable uint32 // the stamp at which out was full when we last looked
	released uint32

	ours, theirs *lane
	status       *status // the peer's
	endpoint     *endpoint
	peer         int

	streaming  bool // we have sent since we last received
	refused    bool
	refusedLen int
	pools      [cellClasses]cellPool
}

func (l *link) init(e *endpoint, peer int) {
	l.endpoint, l.peer, l.status = e, peer, e.boards[peer].status
	e.links[peer] = l
}

// attach sets up the link on first use.
func (l *link) attach() {
	e, g := l.endpoint, l.endpoint.geometry
	mem := e.host.pairMemory(min(e.self, l.peer), max(e.self, l.peer))
	side := 0
	if e.self > l.peer {
		side = 1
	}
	lanes, rings := carve[lane](&mem, 2), carve[slot](&mem, 2*g.slots)
	l.ours, l.theirs = &lanes[side], &lanes[1-side]
	l.out, l.in = rings[side*g.slots:][:g.slots], rings[(1-side)*g.slots:][:g.slots]
	for class, c := range g.cells {
		l.pools[class].init(&mem, c.size, c.count, side, &l.ours.returns[class], &l.theirs.returns[class])
	}
	atomic.StoreUint32(&e.boards[l.peer].contacted[e.self], 1)
}

func (l *link) Limits() transport.Limits {
	g := l.endpoint.geometry
	size := g.cells[largeCells].size
	return transport.Limits{Body: size, Lead: min(size, leadBody), Eager: g.eager}
}

func (l *link) pool(n int) *cellPool {
	if n <= smallCell {
		return &l.pools[smallCells]
	}
	return &l.pools[largeCells]
}

func (l *link) hasRoom(n int) bool {
	if l.sent == l.sendable {
		if l.out == nil {
			l.attach()
		}
		l.sendable = atomic.LoadUint32(&l.theirs.released) + uint32(len(l.out))
	}
	return l.sent != l.sendable && (n <= inlineBody || l.pool(n).hasFree())
}

func (l *link) nextOut() *slot { return &l.out[l.sent&uint32(len(l.out)-1)] }
func (l *link) nextIn() *slot  { return &l.in[l.released&uint32(len(l.in)-1)] }

// writeAhead is how many slots a stream of sends keeps taking back from the peer's
// cache, so that it waits for none of them.
const writeAhead = 8

func (l *link) Send(h transport.Header, body []byte) bool {
	n := len(body)
	if (l.sent == l.sendable || n > inlineBody) && !l.hasRoom(n) {
		l.refused, l.refusedLen = true, n
		return false
	}
	s := l.nextOut()
	var cell uint8
	if n <= inlineBody {
		copy(s.inline[:], body)
	} else {
		pool := l.pool(n)
		cell = pool.take()
		memory.Copy(pool.cell(cell, n), body)
	}
	s.header.A, s.header.B, s.header.C, s.body = h.A, h.B, h.C, uint32(n)<<8|uint32(cell)
	l.sent++
	memory.Publish(&s.stamp, l.sent)
	if l.streaming && l.sent%(writeAhead/2) == 0 {
		memory.PrefetchWrite(&l.nextOut().stamp, writeAhead)
	}
	l.refused, l.streaming = false, true
	l.tell(wantsFrames)
	return true
}

// Prefetch lets the next frame's line travel while the caller's own sends drain.
func (l *link) Prefetch() {
	if l.in != nil {
		memory.PrefetchRead(&l.nextIn().stamp)
	}
}

func (l *link) Peek() (transport.Header, []byte, bool) {
	if l.in == nil {
		if e := l.endpoint; atomic.LoadUint32(&e.boards[e.self].contacted[l.peer]) == 0 {
			return transport.Header{}, nil, false
		}
		l.attach()
	}
	s := l.nextIn()
	if atomic.LoadUint32(&s.stamp) != l.released+1 {
		return transport.Header{}, nil, false
	}
	// An answer is likely, and taking its slot from the peer takes as long as making it.
	if l.streaming {
		memory.PrefetchWrite(&l.nextOut().stamp, 1)
	}
	n := int(s.body >> 8)
	if n <= inlineBody {
		return s.header, s.inline[:n], true
	}
	return s.header, l.pool(n).cell(uint8(s.body), n), true
}

func (l *link) Release() {
	body := l.nextIn().body
	if n := int(body >> 8); n > inlineBody {
		l.pool(n).keep(uint8(body))
	}
	l.released++
	l.streaming = false
	memory.Publish(&l.ours.released, l.released)
	l.tell(wantsRoom)
}

func (l *link) tell(news uint32) {
	if atomic.LoadUint32(&l.status.sleeping)&news != 0 {
		l.wake()
	}
}

//go:noinline
func (l *link) wake() {
	if atomic.SwapUint32(&l.status.sleeping, 0) != 0 {
		l.endpoint.host.wake(l.peer)
	}
}

// hasNews reports, once, that a refused frame would now fit, or else whether a
// frame waits.
func (l *link) hasNews() bool {
	if l.refused && l.hasRoom(l.refusedLen) {
		l.refused = false
		return true
	}
	_, _, ok := l.Peek()
	return ok
}
