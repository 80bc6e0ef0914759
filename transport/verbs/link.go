package verbs

import (
	"errors"
	"fmt"

	"github.com/rondo-hpc/rondo/transport"
)

// An immediate holds these fields.
const (
	creditMask   = 0xff    // frames released since the last message
	advertShift  = 8       // the advertisement that a placement fills
	placementBit = 1 << 16 // the write is a placement, not a frame
)

// link is the connection to one peer. This file has its queue pair; frames.go
// and place.go have what travels on it.
type link struct {
	t          *endpoint
	peer       int
	card       card
	maxMessage int

	qp        QueuePair // nil until first use
	maxInline int
	connected bool // our end is
	up        bool // both ends are
	dirty     bool
	remote    note

	region            *lease
	slots             []byte
	inbound, outbound []byte      // bounce rings
	posted            fifo[uint8] // the slots of unfinished receives

	requests, retired uint32 // counts
	unsignalled       int
	signalled         fifo[signal]

	frames
	placements
}

// signal is a request that will have a completion.
type signal struct {
	index  uint16
	count  uint32 // link.requests with this one
	places bool   // it ends the oldest placement
}

// blame fails the transport if err is not nil.
func (l *link) blame(err error) {
	if err != nil {
		l.t.fail(&transport.PeerError{Peer: l.peer, Err: err})
	}
}

// create makes the queue pair and posts all its receives.
func (l *link) create() error {
	t := l.t
	buf := make([]byte, linkBytes(t.ringSize))
	region, err := t.register(buf, true, 0)
	if err != nil {
		return fmt.Errorf("pinning buffers for rank %d: %w", l.peer, err)
	}
	l.region = region
	qp, err := t.device.NewQueuePair()
	if err != nil {
		return fmt.Errorf("creating a queue pair for rank %d: %w", l.peer, err)
	}
	l.qp, l.maxInline = qp, min(qp.MaxInline(), inlineFrame)
	l.inbound, l.outbound, l.slots = buf[:t.ringSize], buf[t.ringSize:2*t.ringSize], buf[2*t.ringSize:]
	t.byNumber[qp.Number()] = l
	for slot := range uint8(receiveDepth) {
		l.postReceive(slot)
	}
	return qp.Ring()
}

// dial starts to connect. Each end answers the first note that it gets with one
// that says Ready, so it does not matter if both dial at once.
func (l *link) dial() {
	if l.qp != nil || l.t.failure != nil {
		return
	}
	if l.t.fail(l.create()); l.t.failure == nil {
		l.introduce()
	}
}

func (l *link) introduce() {
	l.t.courier.send(l.peer, l.card.Listener, note{l.qp.Number(), l.region.RemoteKey, Address(l.inbound), l.connected})
}

// open acts on a letter about this link.
func (l *link) open(letter letter) {
	t := l.t
	if letter.err != nil {
		l.blame(fmt.Errorf("exchanging queue pair numbers: %w", letter.err))
	}
	if t.failure == nil && l.qp == nil {
		t.fail(l.create())
	}
	if t.failure != nil {
		return
	}
	if !l.connected {
		if err := l.qp.Connect(l.card.Address, letter.note.Number); err != nil {
			l.blame(err)
			return
		}
		l.connected, l.remote = true, letter.note
		l.introduce()
	}
	l.up = l.up || letter.note.Ready
}

func (l *link) slot(slot uint8) []byte { return l.slots[int(slot)*slotSize:][:slotSize] }

// segments describes buf to the device, until the next call.
func (t *endpoint) segments(buf []byte, key uint32) []Segment {
	t.segment[0] = Segment{Address(buf), uint32(len(buf)), key}
	return t.segment[:]
}

// postReceive may leave the ringing to Flush, since the peer learns of the
// receive only from a later request, and Ring puts receives first.
func (l *link) postReceive(slot uint8) {
	l.qp.PostReceive(l.t.segments(l.slot(slot), l.region.LocalKey)...)
	l.posted.push(slot)
	l.touch()
}

func (l *link) canPost() bool { return l.requests-l.retired < sendDepth }

// post queues endpoint.request, with the credit that is owed if it can carry it.
func (l *link) post() {
	r := &l.t.request
	if r.Op != Write {
		r.Imm |= l.owedFrames
		l.owedFrames, l.owedBytes = 0, 0
	}
	l.requests++
	l.unsignalled++
	if places := r.Imm&placementBit != 0; places || l.unsignalled == signalEvery {
		r.Flags, l.unsignalled = Signaled, 0
		l.signalled.push(signal{l.qp.Post(r), l.requests, places})
	} else {
		l.qp.Post(r)
	}
	l.touch()
}

func (l *link) touch() {
	if !l.dirty {
		l.dirty = true
		l.t.dirty = append(l.t.dirty, l)
	}
}

// flush posts what waited for room, and rings. Whatever still waits is tried
// again at the next request's completion.
func (l *link) flush() {
	if l.t.failure == nil {
		l.postWrites()
		l.postCredit()
		l.t.fail(l.qp.Ring())
	}
	l.dirty = false
}

// complete acts on a completion.
func (l *link) complete(c *Completion) error {
	switch {
	case c.Status != Success:
		l.discard(c)
		return fmt.Errorf("RDMA: %w (vendor code %#02x)", c.Status, c.Vendor)
	case c.Receive:
		return l.received(c)
	case !l.awaits(c):
		return fmt.Errorf("RDMA completion for request %d, which asked for none", c.Index)
	}
	s := l.signalled.pop()
	l.retired = s.count
	if s.places {
		l.finish(l.writing.pop().placement)
	}
	l.touch()
	return nil
}

func (l *link) awaits(c *Completion) bool {
	return l.signalled.size > 0 && l.signalled.front().index == c.Index
}

// discard counts a completion of a queue pair that has failed.
func (l *link) discard(c *Completion) {
	if c.Receive && l.posted.size > 0 {
		l.posted.pop()
	} else if !c.Receive && l.awaits(c) {
		l.signalled.pop()
	}
}

func (l *link) received(c *Completion) error {
	if l.posted.size == 0 {
		return errors.New("a message came with no receive posted")
	}
	slot := l.posted.pop()
	if c.Op != SendImm && c.Op != WriteImm || !l.connected {
		return errors.New("a message came that is not of this protocol")
	}
	l.up = true // it can overtake the note that says so
	if err := l.takeCredit(int(c.Imm & creditMask)); err != nil {
		return err
	}
	if c.Op == SendImm && c.Length > 0 {
		return l.arrivedInSlot(slot, c)
	}
	l.postReceive(slot)
	switch {
	case c.Op == SendImm: // bare credit
		return nil
	case c.Imm&placementBit != 0:
		return l.filled(uint8(c.Imm >> advertShift))
	}
	return l.arrivedInRing(c.Length)
}

// releaseMemory follows the end of the queue pair.
func (l *link) releaseMemory() {
	l.releasePlacements()
	if l.region != nil {
		l.t.release(l.region)
	}
	l.region, l.up, l.arrivals = nil, false, fifo[arrival]{}
}
