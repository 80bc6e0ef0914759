package tcp

import (
	"slices"

	"github.com/rondo-hpc/rondo/transport"
)

const (
	// batch is how much a link holds back before it writes unasked, or refuses
	// frames if it cannot.
	batch = 32 << 10
	// directBody is the length from which a body is not worth copying to save a
	// system call.
	directBody = 16 << 10
)

// output is what a link has yet to write: buf[sent:cut], piece, buf[cut:]. The
// piece stays in the caller's buffer. cut only counts while there is one.
type output struct {
	buf       []byte
	sent, cut int
	piece     []byte
	sources   []source // the piece belongs to the first

	blocked bool // the rest leaves through Poll, when the socket has room
	refused bool // the caller waits for room
}

// source is a placement under way.
type source struct {
	id     uint32
	serial uint64
	rest   []byte // what no piece has claimed yet
}

func (out *output) hasRoom() bool { return len(out.buf)-out.sent < batch }

func (l *link) Send(h transport.Header, body []byte) bool {
	out := &l.out
	if !out.hasRoom() {
		l.flush()
	}
	direct := len(body) >= directBody
	if out.refused = !out.hasRoom(); out.refused {
		return false
	}
	out.buf = record{kindFrame, uint32(len(body)), h}.appendTo(out.buf)
	if direct && !out.blocked && len(out.sources) == 0 {
		body = body[l.write(body):]
	}
	out.buf = append(out.buf, body...)
	l.hold()
	return true
}

func (l *link) Place(id uint32, to transport.Token, src []byte) bool {
	l.out.sources = append(l.out.sources, source{id: id, serial: to.B, rest: src})
	l.hold()
	return true
}

// hold leaves the link's output for Flush.
func (l *link) hold() {
	if !l.unflushed {
		l.unflushed = true
		l.endpoint.unflushed = append(l.endpoint.unflushed, l)
	}
}

func (l *link) flush() {
	if !l.dialled {
		l.dialled = true
		l.endpoint.connector.connect(l.peer)
	}
	if !l.out.blocked {
		l.push()
	}
	l.rewatch()
}

// push writes what is held, with at most one piece, so that the caller can turn
// to its input during a long placement. The rest leaves through Poll.
func (l *link) push() (moved bool) {
	out := &l.out
	if len(out.piece) == 0 && len(out.sources) > 0 {
		s := &out.sources[0]
		n := min(len(s.rest), maxPiece)
		out.buf = record{kindPiece, uint32(n), transport.Header{A: s.serial}}.appendTo(out.buf)
		out.piece, s.rest, out.cut = s.rest[:n], s.rest[n:], len(out.buf)
	}
	before := out.held()
	if before > 0 {
		l.write(nil)
	}
	return out.held() < before
}

func (out *output) held() int { return len(out.buf) - out.sent + len(out.piece) }

// write makes one system call for what is held and then body, which must be
// empty during a placement. It returns how much of body the socket took.
func (l *link) write(body []byte) int {
	out := &l.out
	if l.socket == nil {
		return 0
	}
	first, second, third := out.buf[out.sent:], body, []byte(nil)
	if len(out.piece) > 0 {
		first, second, third = out.buf[out.sent:out.cut], out.piece, out.buf[out.cut:]
	}
	n, err := l.socket.write(first, second, third)
	if err != nil {
		l.lose(err)
		return 0
	}
	ofSecond := min(max(n-len(first), 0), len(second))
	out.sent += n - ofSecond
	if len(out.piece) > 0 {
		if out.piece = out.piece[ofSecond:]; len(out.piece) == 0 {
			l.endPiece()
		}
	}
	out.blocked = n < len(first)+len(second)+len(third) || len(out.sources) > 0
	if out.sent >= len(out.buf)-out.sent { // moving the rest costs no more than sending did
		out.buf, out.cut, out.sent = append(out.buf[:0], out.buf[out.sent:]...), out.cut-out.sent, 0
	}
	if out.refused && out.hasRoom() {
		l.endpoint.notify()
	}
	return ofSecond
}

func (l *link) endPiece() {
	out := &l.out
	out.piece = nil
	if s := out.sources[0]; len(s.rest) == 0 {
		l.placed = append(l.placed, s.id)
		out.sources = slices.Delete(out.sources, 0, 1)
		l.endpoint.notify()
	}
}
