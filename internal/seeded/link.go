package seeded

import (
	"slices"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport"
)

type frame struct {
	header transport.Header
	body   []byte
}

// link holds the frames that are on their way to its end.
type link struct {
	*end
	other *link

	frames           []frame
	arrived, flushed int // how many of them
	refused          bool

	advertised map[uint32][]byte
	placing    []placement
	placed     []uint32
	lent       [][]byte
}

func (l *link) Limits() transport.Limits { return l.network.limits }

func (l *link) Send(h transport.Header, body []byte) bool {
	defer l.lock()()
	if l.refused = len(l.other.frames) == l.network.capacity; l.refused {
		return false
	}
	l.other.frames = append(l.other.frames, frame{h, l.misaligned(body)})
	return true
}

func (l *link) misaligned(data []byte) []byte {
	skip := l.network.random.IntN(8)
	return append(make([]byte, skip, skip+len(data)), data...)[skip:]
}

func (l *link) Peek() (transport.Header, []byte, bool) {
	defer l.lock()()
	if l.arrived == 0 {
		return transport.Header{}, nil, false
	}
	return l.frames[0].header, l.frames[0].body, true
}

func (l *link) Release() {
	defer l.lock()()
	clear(l.frames[0].body) // a reader that kept it would notice
	l.frames = l.frames[1:]
	l.arrived--
	l.flushed--
	if l.other.refused {
		l.other.rouse()
	}
}

func address(buf []byte) uint64 { return uint64(memory.Address(buf)) }

// named returns the buffer that a token's B led to, if its A is right too.
func named(t transport.Token, buf []byte) []byte {
	if t.A != address(buf) {
		panic("seeded: a token has the wrong address")
	}
	return buf
}

type placer struct{ *link }

type placement struct {
	id  uint32
	to  transport.Token
	src []byte
}

func (p placer) Advertise(id uint32, dst []byte) (transport.Token, bool) {
	defer p.lock()()
	if p.network.sometimes() {
		return transport.Token{}, false
	}
	p.advertised[id] = dst
	return transport.Token{A: address(dst), B: uint64(id)}, true
}

func (p placer) Withdraw(id uint32) {
	defer p.lock()()
	delete(p.advertised, id)
}

func (p placer) Place(id uint32, to transport.Token, src []byte) bool {
	defer p.lock()()
	if p.network.sometimes() {
		return false
	}
	p.placing = append(p.placing, placement{id, to, src})
	return true
}

// land carries out one of the placements that l has started.
func (l *link) land(i int) {
	p := l.placing[i]
	l.placing = slices.Delete(l.placing, i, i+1)
	to := uint32(p.to.B)
	if dst, open := l.other.advertised[to]; open {
		copy(named(p.to, dst), p.src)
		delete(l.other.advertised, to)
		l.placed, l.other.placed = append(l.placed, p.id), append(l.other.placed, to)
		l.other.rouse()
	}
}

func (p placer) Placed() (id uint32, ok bool) {
	defer p.lock()()
	if len(p.placed) == 0 {
		return 0, false
	}
	id, p.placed = p.placed[0], p.placed[1:]
	return id, true
}

type lender struct{ *link }

func (l lender) Lend(src []byte, _ transport.Loan) (transport.Token, bool) {
	defer l.lock()()
	if l.network.sometimes() {
		return transport.Token{}, false
	}
	l.lent = append(l.lent, src)
	return transport.Token{A: address(src), B: uint64(len(l.lent)-1)<<1 | l.network.random.Uint64N(2)}, true
}

// Borrow returns a copy, often a short one, of the buffers that Lend marked.
func (l lender) Borrow(t transport.Token, off, n int) []byte {
	defer l.lock()()
	if t.B&1 == 0 || l.other.revoked {
		return nil
	}
	if l.network.sometimes() {
		n = 1 + l.network.random.IntN(n)
	}
	return l.misaligned(named(t, l.other.lent[t.B>>1])[off:][:n])
}

func (l lender) Return() bool {
	defer l.lock()()
	return !l.other.revoked
}

func (l lender) Fetch(t transport.Token, off int, dst []byte) bool {
	defer l.lock()()
	if l.other.revoked || l.network.sometimes() {
		clear(dst)
		return false
	}
	copy(dst, named(t, l.other.lent[t.B>>1])[off:])
	return true
}
