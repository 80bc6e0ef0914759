package tcp

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
)

// pumpLen is the size of a pump's buffers.
const pumpLen = 64 << 10

// writeBuffers is two because the peer can answer a write before its goroutine has
// handed the buffer back, and the next write should not have to wait for that.
const writeBuffers = 2

// pumps is the poller for any system. Two goroutines per connection make its
// blocking calls. They use buffers of their own, which costs a copy, so that
// they never hold the caller's.
type pumps struct {
	wake    func()
	armed   atomic.Bool
	all     []*pump
	running sync.WaitGroup
}

func newPumps(wake func()) (poller, error) { return &pumps{wake: wake}, nil }

// pump is a socket. Each of its buffers is with the caller, with a goroutine or
// in a channel.
type pump struct {
	conn *net.TCPConn
	peer int

	toRead, toWrite chan []byte
	wasRead         chan pumped
	written         chan pumped
	unread          []byte // the rest of reading
	reading         pumped

	input, room bool
}

type pumped struct {
	buf []byte
	err error
}

func (ps *pumps) adopt(conn *net.TCPConn, peer int) (socket, error) {
	p := &pump{
		conn: conn, peer: peer, input: true,
		toRead: make(chan []byte, 1), wasRead: make(chan pumped, 1),
		toWrite: make(chan []byte, writeBuffers), written: make(chan pumped, writeBuffers),
	}
	p.toRead <- make([]byte, pumpLen)
	for range writeBuffers {
		p.written <- pumped{}
	}
	ps.all = append(ps.all, p)
	ps.running.Go(func() { ps.run(p.toRead, p.wasRead, conn.Read) })
	ps.running.Go(func() { ps.run(p.toWrite, p.written, conn.Write) })
	return p, nil
}

func (ps *pumps) run(work <-chan []byte, done chan<- pumped, call func([]byte) (int, error)) {
	for buf := range work {
		n, err := call(buf)
		done <- pumped{buf[:n], err}
		if ps.armed.Swap(false) {
			ps.wake()
		}
	}
}

func (ps *pumps) ready(peers []int) ([]int, error) {
	for _, p := range ps.all {
		if p.ready() {
			peers = append(peers, p.peer)
		}
	}
	return peers, nil
}

func (ps *pumps) arm() error {
	ps.armed.Store(true)
	if slices.ContainsFunc(ps.all, (*pump).ready) {
		ps.wake()
	}
	return nil
}

func (ps *pumps) close() error {
	ps.running.Wait()
	return nil
}

func (p *pump) ready() bool {
	return p.input && len(p.unread)+len(p.wasRead) > 0 || p.room && len(p.written) > 0
}

func (p *pump) read(first, second []byte) (int, error) {
	if len(p.unread) == 0 {
		if len(p.wasRead) == 0 {
			return 0, nil
		}
		p.reading = <-p.wasRead
		if p.unread = p.reading.buf; len(p.unread) == 0 && p.reading.err != nil {
			return 0, p.reading.err
		}
	}
	n := copy(first, p.unread)
	n += copy(second, p.unread[n:])
	if p.unread = p.unread[n:]; len(p.unread) == 0 {
		p.toRead <- p.reading.buf[:pumpLen]
	}
	return n, nil
}

func (p *pump) write(first, second, third []byte) (int, error) {
	if len(p.written) == 0 {
		return 0, nil
	}
	last := <-p.written
	if last.err != nil {
		return 0, last.err
	}
	buf := last.buf[:0]
	for _, part := range [...][]byte{first, second, third} {
		buf = append(buf, part[:min(len(part), pumpLen-len(buf))]...)
	}
	p.toWrite <- buf
	return len(buf), nil
}

func (p *pump) watch(input, room bool) error {
	p.input, p.room = input, room
	return nil
}

func (p *pump) close() error {
	p.input, p.room = false, false
	close(p.toRead)
	close(p.toWrite)
	return p.conn.Close()
}
