package engine

import "github.com/rondo-hpc/rondo/transport"

// loopback is a rank's link to itself. It holds one frame.
type loopback struct {
	header transport.Header
	body   []byte
	full   bool
}

func (*loopback) Limits() transport.Limits { return transport.Limits{Body: 32 << 10, Eager: 32 << 10} }

func (l *loopback) Send(h transport.Header, body []byte) bool {
	if l.full {
		return false
	}
	l.header, l.body, l.full = h, append(l.body[:0], body...), true
	return true
}

func (l *loopback) Peek() (transport.Header, []byte, bool) { return l.header, l.body, l.full }

func (l *loopback) Release() { l.full = false }
