package verbs

import (
	"encoding/binary"
	"fmt"

	"github.com/rondo-hpc/rondo/transport"
)

// frames is the state of a link's two streams. Credit counts frames alone: they
// are released in order, so the sender knows how much of the ring each frees.
type frames struct {
	out        cursor
	unreleased fifo[uint32] // the ring bytes of each frame that awaits credit

	in                    cursor
	arrivals              fifo[arrival]
	owedFrames, owedBytes uint32
}

// arrival is a frame that has not been released.
type arrival struct {
	bytes []byte
	span  uint32 // of the ring; zero if it is in a slot
	slot  uint8
}

// cursor lays frames out in a ring. Both ends keep one, and so agree on where a
// frame is without saying it.
type cursor struct{ next, used uint32 }

// fit returns where n bytes go, and how far they move the cursor. A frame never
// wraps, but skips what is left of the ring.
func (c *cursor) fit(n uint32, ring []byte) (at, span uint32) {
	span = (n + ringAlign - 1) &^ (ringAlign - 1)
	if left := uint32(len(ring)) - c.next; span > left {
		return 0, left + span
	}
	return c.next, span
}

// take moves the cursor, unless the ring is too full.
func (c *cursor) take(span uint32, ring []byte) bool {
	if c.used+span > uint32(len(ring)) {
		return false
	}
	c.next = (c.next + span) & uint32(len(ring)-1)
	c.used += span
	return true
}

// Limits lets four frames fill the ring, so copying overlaps the wire.
func (l *link) Limits() transport.Limits {
	return transport.Limits{Body: l.t.ringSize/4 - headerSize, Eager: eager}
}

func (l *link) Send(h transport.Header, body []byte) bool {
	if !l.up {
		l.dial()
		return false
	}
	if l.unreleased.size == frameWindow || !l.canPost() {
		return false
	}
	t, n := l.t, headerSize+len(body)
	var frame []byte
	if n <= l.maxInline {
		frame = t.inline[:n]
		t.request = Request{Op: SendImm, Inline: frame}
		l.unreleased.push(0)
	} else {
		at, span := l.out.fit(uint32(n), l.outbound)
		if !l.out.take(span, l.outbound) {
			return false
		}
		frame = l.outbound[at:][:n]
		t.request = Request{Op: WriteImm, RemoteAddr: l.remote.RingAddr + uint64(at), RemoteKey: l.remote.RingKey, Segments: t.segments(frame, l.region.LocalKey)}
		l.unreleased.push(span)
	}
	copy(frame[headerSize:], body)
	binary.LittleEndian.PutUint64(frame[16:], h.C)
	binary.LittleEndian.PutUint64(frame[8:], h.B)
	binary.LittleEndian.PutUint64(frame, h.A)
	l.post()
	return true
}

func (l *link) Peek() (h transport.Header, body []byte, ok bool) {
	if l.arrivals.size == 0 {
		return h, nil, false
	}
	frame := l.arrivals.front().bytes
	h.C = binary.LittleEndian.Uint64(frame[16:])
	h.B = binary.LittleEndian.Uint64(frame[8:])
	h.A = binary.LittleEndian.Uint64(frame)
	return h, frame[headerSize:], true
}

func (l *link) Release() {
	a := l.arrivals.pop()
	if a.span == 0 {
		l.postReceive(a.slot)
	}
	l.in.used -= a.span
	l.owedFrames++
	l.owedBytes += a.span
	l.touch()
}

// postCredit sends credit that found no ride. A sender that is out of room has
// the whole window or over half the ring in use, so it always gets some.
func (l *link) postCredit() {
	if (l.owedFrames >= frameWindow/2 || int(l.owedBytes) >= l.t.ringSize/4) && l.canPost() {
		l.t.request = Request{Op: SendImm}
		l.post()
	}
}

func (l *link) takeCredit(frames int) error {
	if frames > l.unreleased.size {
		return fmt.Errorf("credit came for %d frames of %d", frames, l.unreleased.size)
	}
	for range frames {
		l.out.used -= l.unreleased.pop()
	}
	return nil
}

func (l *link) arrivedInSlot(slot uint8, c *Completion) error {
	if c.Length < headerSize || c.Length > inlineFrame {
		return fmt.Errorf("an inline frame of %d bytes came", c.Length)
	}
	frame := l.slot(slot)[:c.Length]
	copy(frame, c.Scattered)
	return l.arrived(arrival{bytes: frame, slot: slot})
}

func (l *link) arrivedInRing(n uint32) error {
	if n < headerSize || n > uint32(l.t.ringSize/4) {
		return fmt.Errorf("a frame of %d bytes came", n)
	}
	at, span := l.in.fit(n, l.inbound)
	if !l.in.take(span, l.inbound) {
		return fmt.Errorf("a frame of %d bytes overran the ring", n)
	}
	return l.arrived(arrival{bytes: l.inbound[at:][:n], span: span})
}

func (l *link) arrived(a arrival) error {
	if l.arrivals.size == frameWindow {
		return fmt.Errorf("more than %d frames came without credit", frameWindow)
	}
	l.arrivals.push(a)
	return nil
}
