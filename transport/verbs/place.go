package verbs

import (
	"fmt"
	"math/bits"

	"github.com/rondo-hpc/rondo/transport"
)

// placements is the state of a link's transfers between callers' buffers.
type placements struct {
	// Each advertisement owns one of the posted receives, so a placement needs
	// no credit and nothing answers it.
	adverts    [advertShare]placement
	advertised uint32 // a bit for each

	waiting fifo[write] // for room in the send queue
	writing fifo[write] // for their completions
	placed  fifo[uint32]
}

type placement struct {
	id    uint32
	lease *lease
}

// write is a placement at its sender.
type write struct {
	placement
	rest []byte          // not yet posted
	to   transport.Token // where rest goes
}

// Advertise makes a token of the address, then the key above the number of the
// advertisement.
func (l *link) Advertise(id uint32, dst []byte) (transport.Token, bool) {
	advert := bits.TrailingZeros32(^l.advertised)
	if advert >= advertShare {
		return transport.Token{}, false
	}
	lease := l.t.acquire(dst, true)
	if lease == nil {
		return transport.Token{}, false
	}
	l.adverts[advert] = placement{id, lease}
	l.advertised |= 1 << advert
	return transport.Token{A: Address(dst), B: uint64(lease.RemoteKey)<<32 | uint64(advert)}, true
}

func (l *link) isAdvertised(advert int) bool { return l.advertised>>advert&1 != 0 }

func (l *link) closeAdvert(advert int) (p placement) {
	p, l.adverts[advert] = l.adverts[advert], placement{}
	l.advertised &^= 1 << advert
	return p
}

func (l *link) Withdraw(id uint32) {
	for advert := range l.adverts {
		if l.isAdvertised(advert) && l.adverts[advert].id == id {
			l.t.release(l.closeAdvert(advert).lease)
		}
	}
}

func (l *link) filled(advert uint8) error {
	if !l.isAdvertised(int(advert)) {
		return fmt.Errorf("a placement came for buffer %d, which is not advertised", advert)
	}
	l.finish(l.closeAdvert(int(advert)))
	return nil
}

func (l *link) Place(id uint32, to transport.Token, src []byte) bool {
	if !l.up {
		return false
	}
	lease := l.t.acquire(src, false)
	if lease != nil {
		l.waiting.push(write{placement{id, lease}, src, to})
		l.touch()
	}
	return lease != nil
}

// postWrites splits placements at the largest message. Writes land in order, so
// the last piece's immediate speaks for all.
func (l *link) postWrites() {
	for l.waiting.size > 0 && l.canPost() {
		w, r := l.waiting.front(), &l.t.request
		piece := w.rest[:min(len(w.rest), l.maxMessage)]
		*r = Request{Op: Write, RemoteAddr: w.to.A, RemoteKey: uint32(w.to.B >> 32), Segments: l.t.segments(piece, w.lease.LocalKey)}
		w.rest = w.rest[len(piece):]
		w.to.A += uint64(len(piece))
		if len(w.rest) == 0 {
			r.Op, r.Imm = WriteImm, placementBit|uint32(uint8(w.to.B))<<advertShift
			l.writing.push(l.waiting.pop())
		}
		l.post()
	}
}

func (l *link) finish(p placement) {
	l.t.release(p.lease)
	l.placed.push(p.id)
}

func (l *link) Placed() (id uint32, ok bool) {
	if l.placed.size == 0 {
		return 0, false
	}
	return l.placed.pop(), true
}

// placing reports whether the device may be using a caller's buffer.
func (l *link) placing() bool { return l.advertised != 0 || l.waiting.size+l.writing.size > 0 }

func (l *link) releasePlacements() {
	for l.advertised != 0 {
		l.t.release(l.closeAdvert(bits.TrailingZeros32(l.advertised)).lease)
	}
	for _, writes := range []*fifo[write]{&l.waiting, &l.writing} {
		for writes.size > 0 {
			l.t.release(writes.pop().lease)
		}
	}
}
