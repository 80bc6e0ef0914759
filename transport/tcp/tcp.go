// Package tcp is the transport between hosts that share nothing better.
//
// Two ranks connect when one first sends to the other. From then on the caller
// moves all bytes itself, in Send, Flush and Poll, through sockets that never
// block. Goroutines only make connections and wake a caller that sleeps.
package tcp

import (
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/rondo-hpc/rondo/transport"
)

// socket is a connection whose calls never block. They return 0 and no error
// when nothing can move.
type socket interface {
	// read fills first, then second.
	read(first, second []byte) (int, error)
	// write sends the parts in order.
	write(first, second, third []byte) (int, error)
	// watch chooses what makes the socket ready: input, room for output, or both.
	watch(input, room bool) error
	close() error
}

// poller tells which of a rank's sockets are worth a call.
type poller interface {
	// adopt takes over the connection to peer, also if it fails. The socket
	// starts by watching for input.
	adopt(conn *net.TCPConn, peer int) (socket, error)
	// ready appends the peers whose sockets may be ready.
	ready(peers []int) ([]int, error)
	// arm asks for one wake-up as soon as a socket is ready.
	arm() error
	// close follows that of the sockets.
	close() error
}

// endpoint is one rank's transport.Transport.
type endpoint struct {
	poller    poller
	connector *connector
	wake      func()

	links     []*link // by peer, made on demand
	connected []*link
	unflushed []*link
	ready     []int

	armed bool
	err   error
}

// Open is a transport.Opener. It listens on Config.Addr alone, or on an address
// of Config.Interface if that is set.
func Open(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
	return open(ctx, cfg, newPoller)
}

func open(ctx context.Context, cfg transport.Config, newPoller func(wake func()) (poller, error)) (transport.Transport, error) {
	connector, err := newConnector(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("tcp: %w", err)
	}
	poller, err := newPoller(cfg.Wake)
	if err != nil {
		connector.close()
		return nil, fmt.Errorf("tcp: %w", err)
	}
	return &endpoint{poller: poller, connector: connector, wake: cfg.Wake, links: make([]*link, cfg.Size)}, nil
}

func (e *endpoint) Link(peer int) (transport.Link, error) {
	if err := e.connector.reaches(peer); err != nil {
		return nil, fmt.Errorf("tcp: %w", err)
	}
	return e.link(peer), nil
}

func (e *endpoint) link(peer int) *link {
	if e.links[peer] == nil {
		e.links[peer] = &link{endpoint: e, peer: peer}
	}
	return e.links[peer]
}

func (e *endpoint) Poll() (moved bool, err error) {
	if e.connector.hasNews() {
		moved = true
		e.takeNews()
	}
	if e.err != nil {
		return false, e.err
	}
	e.ready, err = e.poller.ready(e.ready[:0])
	e.fail(err)
	for _, peer := range e.ready {
		moved = e.links[peer].poll() || moved
	}
	if moved {
		e.notify()
	}
	return moved, e.err
}

func (e *endpoint) takeNews() {
	conns, err := e.connector.news()
	e.fail(err)
	for peer, conn := range conns {
		socket, err := e.poller.adopt(conn, peer)
		if err != nil {
			e.fail(fmt.Errorf("tcp: connection to rank %d: %w", peer, err))
			continue
		}
		l := e.link(peer)
		e.connected = append(e.connected, l)
		l.start(socket)
	}
}

func (e *endpoint) Flush() {
	for _, l := range e.unflushed {
		l.unflushed = false
		l.flush()
	}
	e.unflushed = e.unflushed[:0]
}

func (e *endpoint) Arm() bool {
	e.Flush()
	if e.err != nil || e.connector.hasNews() || slices.ContainsFunc(e.connected, (*link).takeNews) {
		return false
	}
	e.fail(e.poller.arm())
	e.armed = e.err == nil
	return e.armed
}

// notify answers Arm for an event that the caller's own call consumed, and that
// the poller may therefore never see.
func (e *endpoint) notify() {
	if e.armed {
		e.armed = false
		e.wake()
	}
}

func (e *endpoint) fail(err error) {
	if err != nil && e.err == nil {
		e.err = err
		e.notify()
	}
}

// Revoke has nothing to wait for: a caller's buffer is only touched in its calls.
func (e *endpoint) Revoke() {
	if e.err == nil {
		e.err = net.ErrClosed
	}
	for _, l := range e.connected {
		l.stop()
	}
}

func (e *endpoint) Close() error {
	e.Revoke()
	e.connector.close()
	clear(e.links)
	e.connected, e.unflushed = nil, nil
	return e.poller.close()
}
