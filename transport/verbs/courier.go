package verbs

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/rondo-hpc/rondo/internal/handshake"
	"github.com/rondo-hpc/rondo/internal/keepalive"
	"github.com/rondo-hpc/rondo/transport"
)

// note introduces one end of a connection to the other.
type note struct {
	Number   uint32 // of the queue pair
	RingKey  uint32
	RingAddr uint64
	Ready    bool // this end is connected, so the other may send
}

// letter is a note from a peer, or the failure to deliver one to it.
type letter struct {
	peer int
	note note
	err  error
}

// inbox passes letters from any goroutine to Poll.
type inbox struct {
	wake    func()
	pending atomic.Bool
	mu      sync.Mutex
	letters []letter
}

func (in *inbox) put(l letter) {
	in.mu.Lock()
	in.letters = append(in.letters, l)
	in.pending.Store(true)
	in.mu.Unlock()
	in.wake()
}

func (in *inbox) take() []letter {
	if !in.pending.Load() {
		return nil
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	letters := in.letters
	in.letters = nil
	in.pending.Store(false)
	return letters
}

// courier carries notes outside RDMA, in any order, without blocking.
type courier interface {
	send(peer int, listener netip.AddrPort, n note)
	close()
}

// localCourier serves ranks that are goroutines.
type localCourier struct {
	rank    int
	inboxes []*inbox
}

func newLocalCourier(ctx context.Context, cfg transport.Config, in *inbox) (courier, error) {
	inboxes, err := transport.Share(ctx, cfg, func() *[]*inbox { return new(make([]*inbox, cfg.Size)) })
	if err != nil {
		return nil, err
	}
	(*inboxes)[cfg.Rank] = in // the exchange of cards publishes it
	return localCourier{cfg.Rank, *inboxes}, nil
}

func (c localCourier) send(peer int, _ netip.AddrPort, n note) {
	c.inboxes[peer].put(letter{peer: c.rank, note: n})
}

func (localCourier) close() {}

// socketCourier makes one authenticated TCP connection for each note, so a
// connected link holds no descriptor.
type socketCourier struct {
	cfg      transport.Config
	inbox    *inbox
	listener *net.TCPListener
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

const purpose = "verbs"

func newSocketCourier(cfg transport.Config, in *inbox) (*socketCourier, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(cfg.Addr, 0)))
	if err != nil {
		return nil, fmt.Errorf("listening for queue pair numbers: %w", err)
	}
	c := &socketCourier{cfg: cfg, inbox: in, listener: listener}
	c.ctx, c.stop = context.WithCancel(context.Background())
	c.running.Go(func() { handshake.Serve(listener, cfg.Secret, purpose, cfg.Rank, c.receive) })
	return c, nil
}

func (c *socketCourier) address() netip.AddrPort { return c.listener.Addr().(*net.TCPAddr).AddrPort() }

func (c *socketCourier) receive(conn net.Conn, peer int) {
	defer conn.Close()
	defer handshake.Interrupt(c.ctx, conn)()
	if peer >= c.cfg.Size || peer == c.cfg.Rank {
		return
	}
	var n note
	err := binary.Read(conn, binary.BigEndian, &n)
	c.inbox.put(letter{peer, n, err})
}

func (c *socketCourier) send(peer int, listener netip.AddrPort, n note) {
	c.running.Go(func() {
		if err := c.deliver(peer, listener, n); err != nil {
			c.inbox.put(letter{peer: peer, err: err})
		}
	})
}

func (c *socketCourier) deliver(peer int, listener netip.AddrPort, n note) error {
	dialer := &net.Dialer{Timeout: keepalive.Timeout, KeepAliveConfig: keepalive.Config}
	// A link-local address's zone names an interface of the host that dials.
	addr := netip.AddrPortFrom(listener.Addr().WithZone(c.cfg.Addr.Zone()), listener.Port()).String()
	return handshake.Persist(c.ctx, func() error {
		conn, err := handshake.Connect(c.ctx, dialer, addr, c.cfg.Secret, purpose, c.cfg.Rank, peer)
		if err != nil {
			return err
		}
		defer conn.Close()
		return binary.Write(conn, binary.BigEndian, n)
	})
}

func (c *socketCourier) close() {
	c.stop()
	c.listener.Close()
	c.running.Wait()
}
