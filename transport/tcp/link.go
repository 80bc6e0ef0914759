package tcp

import (
	"slices"

	"github.com/rondo-hpc/rondo/transport"
)

// link is a transport.Link and a transport.Placer.
type link struct {
	endpoint *endpoint
	peer     int
	socket   socket // nil until connected, and once stopped

	in     input
	out    output
	placed []uint32

	dialled   bool
	unflushed bool // it is in endpoint.unflushed
	watching  struct{ input, room bool }
}

func (l *link) Limits() transport.Limits { return transport.Limits{Body: maxBody, Eager: maxEager} }

func (l *link) Placed() (id uint32, ok bool) {
	if len(l.placed) == 0 {
		return 0, false
	}
	id = l.placed[0]
	l.placed = slices.Delete(l.placed, 0, 1)
	return id, true
}

func (l *link) start(s socket) {
	l.socket, l.dialled, l.watching.input = s, true, true
	l.flush()
}

// stop closes the socket. Frames that have arrived can still be read.
func (l *link) stop() {
	if l.socket != nil {
		_ = l.socket.close() // no error could change what happens next
		l.socket = nil
	}
}

// lose stops a link whose connection broke.
func (l *link) lose(cause error) {
	l.stop()
	l.endpoint.connector.lose(l.peer, cause)
}

func (l *link) poll() (moved bool) {
	if l.out.blocked {
		moved = l.push()
	}
	moved = l.pull() || moved
	l.rewatch()
	return moved
}

// rewatch keeps the poller from reporting what the link cannot act on.
func (l *link) rewatch() {
	input, room := !l.in.full(), l.out.blocked
	if l.socket != nil && (input != l.watching.input || room != l.watching.room) {
		l.watching.input, l.watching.room = input, room
		l.endpoint.fail(l.socket.watch(input, room))
	}
}

// takeNews reports whether there is something that the caller has not seen.
func (l *link) takeNews() bool {
	if l.out.refused && l.out.hasRoom() {
		l.out.refused = false
		return true
	}
	return len(l.placed) > 0 || l.in.hasFrame() && !l.in.peeked
}
