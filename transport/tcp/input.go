package tcp

import (
	"fmt"
	"slices"

	"github.com/rondo-hpc/rondo/transport"
)

const (
	// lookahead is what a read takes beyond what it is known to need, when more
	// might have to be copied again. It is also a buffer's first size.
	lookahead = 4 << 10
	maxInput  = recordLen + maxBody + lookahead
)

// input is what a link has received. buf[:head] is released, buf[head:parsed]
// is whole frames, and buf[parsed:] is the start of the next record.
type input struct {
	buf          []byte
	head, parsed int
	missing      int  // bytes that the frame at parsed still lacks, if known
	crowded      bool // a read filled the buffer
	peeked       bool

	targets []target
	serial  uint64 // of the latest target
	piece   []byte // the part of a target that the next bytes belong in
	filling uint64 // that target's serial
}

// target is an advertised destination.
type target struct {
	id     uint32
	serial uint64
	rest   []byte // what no piece has claimed yet
}

func (in *input) hasFrame() bool { return in.head < in.parsed }

// full reports whether reading must wait for frames to be released.
func (in *input) full() bool {
	return in.hasFrame() && len(in.buf) == cap(in.buf) && len(in.piece) == 0
}

func (l *link) Peek() (h transport.Header, body []byte, ok bool) {
	in := &l.in
	if !in.hasFrame() {
		return h, nil, false
	}
	in.peeked = true
	r := readRecord(in.buf[in.head:])
	return r.header, in.buf[in.head+recordLen:][:r.length:r.length], true
}

func (l *link) Release() {
	in := &l.in
	in.head += recordLen + int(readRecord(in.buf[in.head:]).length)
	in.peeked = false
	if !l.watching.input {
		l.rewatch()
	}
}

func (l *link) Advertise(id uint32, dst []byte) (transport.Token, bool) {
	in := &l.in
	in.serial++
	in.targets = append(in.targets, target{id: id, serial: in.serial, rest: dst})
	return transport.Token{B: in.serial}, true
}

func (l *link) Withdraw(id uint32) {
	for i, t := range l.in.targets {
		if t.id == id {
			l.in.drop(i)
			return
		}
	}
}

// find returns the index of a target, or -1.
func (in *input) find(serial uint64) int {
	for i := range in.targets {
		if in.targets[i].serial == serial {
			return i
		}
	}
	return -1
}

func (in *input) drop(i int) { in.targets = slices.Delete(in.targets, i, i+1) }

// pull reads once, and once more if that showed how much is still to come.
func (l *link) pull() (moved bool) {
	in := &l.in
	for range 2 {
		if l.socket == nil || in.full() {
			break
		}
		space := in.space()
		n, err := l.socket.read(in.piece, space)
		if err != nil {
			l.lose(err)
		}
		if n == 0 {
			break
		}
		moved = true
		drained := n < len(in.piece)+len(space)
		n -= l.advancePiece(min(n, len(in.piece)))
		in.buf = in.buf[:len(in.buf)+n]
		in.crowded = len(in.buf) == cap(in.buf)
		if err := l.parse(); err != nil {
			l.stop()
			l.endpoint.fail(&transport.PeerError{Peer: l.peer, Err: err})
		}
		if drained {
			break
		}
	}
	return moved
}

// space returns the part of the buffer to read into. Bytes only move to make
// room when no frame is waiting, so that each moves at most once.
func (in *input) space() []byte {
	if !in.hasFrame() {
		partial := in.buf[in.parsed:]
		size := max(cap(in.buf), len(partial)+in.missing+lookahead)
		if in.crowded || size > cap(in.buf) {
			size = min(max(size, 2*cap(in.buf)), maxInput)
		}
		if size > cap(in.buf) {
			in.buf = append(make([]byte, 0, size), partial...)
		} else if in.parsed > 0 {
			in.buf = append(in.buf[:0], partial...)
		}
		in.head, in.parsed, in.crowded = 0, 0, false
	}
	space := in.buf[len(in.buf):cap(in.buf)]
	if len(in.targets) > 0 || in.missing > 0 {
		return space[:min(len(space), in.missing+lookahead)]
	}
	return space
}

// parse checks the records that have arrived. It leaves frames in the buffer,
// and takes pieces out.
func (l *link) parse() error {
	in := &l.in
	in.missing = 0
	for len(in.buf)-in.parsed >= recordLen {
		r, after := readRecord(in.buf[in.parsed:]), in.buf[in.parsed+recordLen:]
		switch r.kind {
		case kindFrame:
			if r.length > maxBody {
				return fmt.Errorf("sent a frame of %d bytes, and the limit is %d", r.length, maxBody)
			}
			if int(r.length) > len(after) {
				in.missing = int(r.length) - len(after)
				return nil
			}
			in.parsed += recordLen + int(r.length)
		case kindPiece:
			if err := in.beginPiece(r); err != nil {
				return err
			}
			n := l.advancePiece(copy(in.piece, after))
			in.buf = append(in.buf[:in.parsed], after[n:]...)
		default:
			return fmt.Errorf("sent a record of unknown kind %d", r.kind)
		}
	}
	return nil
}

func (in *input) beginPiece(r record) error {
	i := in.find(r.header.A)
	if i < 0 {
		return fmt.Errorf("wrote to destination %d, which is not open", r.header.A)
	}
	t := &in.targets[i]
	if r.length == 0 || uint64(r.length) > uint64(len(t.rest)) {
		return fmt.Errorf("wrote %d bytes to a destination that lacks %d", r.length, len(t.rest))
	}
	in.piece, t.rest, in.filling = t.rest[:r.length], t.rest[r.length:], t.serial
	return nil
}

// advancePiece records that n more bytes of the piece are in place, and returns n.
func (l *link) advancePiece(n int) int {
	in := &l.in
	if in.piece = in.piece[n:]; n == 0 || len(in.piece) > 0 {
		return n
	}
	in.piece = nil
	if i := in.find(in.filling); i >= 0 && len(in.targets[i].rest) == 0 {
		l.placed = append(l.placed, in.targets[i].id)
		in.drop(i)
	}
	return n
}
