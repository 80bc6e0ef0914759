package tcp

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo-hpc/rondo/internal/handshake"
	"github.com/rondo-hpc/rondo/internal/keepalive"
	"github.com/rondo-hpc/rondo/transport"
)

const (
	purpose = "tcp"

	// grace delays the news of a broken connection. That is usually the echo of
	// an abort, of another rank's death or of an orderly end, and the job should
	// tell which before this rank blames the wrong peer.
	grace = 2 * time.Second
)

// connector makes a rank's connections in the background. When two ranks dial
// each other at once, the lower one keeps the first connection that proves
// itself, and says so with one byte on it.
type connector struct {
	rank     int
	secret   []byte
	wake     func()
	listener net.Listener // nil if this rank has no address
	peers    []address

	ctx     context.Context // ends with close
	cancel  context.CancelFunc
	running sync.WaitGroup

	settled []atomic.Bool // by peer

	pending atomic.Bool // news has something
	mu      sync.Mutex
	conns   map[int]*net.TCPConn
	err     error
}

func newConnector(ctx context.Context, cfg transport.Config) (*connector, error) {
	c := &connector{rank: cfg.Rank, secret: cfg.Secret, wake: cfg.Wake, settled: make([]atomic.Bool, cfg.Size)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	var mine address
	c.listener, mine = listen(ctx, cfg)
	all, err := cfg.Allgather(ctx, mine.encode())
	if err != nil {
		c.close()
		return nil, err
	}
	for _, text := range all {
		c.peers = append(c.peers, decodeAddress(text))
	}
	if c.listener != nil {
		c.running.Go(func() { handshake.Serve(c.listener, c.secret, purpose, c.rank, c.admit) })
	}
	return c, nil
}

// reaches says why there can be no link to peer, if so.
func (c *connector) reaches(peer int) error {
	if peer < 0 || peer >= len(c.peers) || peer == c.rank {
		return fmt.Errorf("rank %d of %d has no peer %d", c.rank, len(c.peers), peer)
	}
	for _, rank := range [...]int{min(c.rank, peer), max(c.rank, peer)} {
		if err := c.peers[rank].err; err != nil {
			return fmt.Errorf("rank %d: %w", rank, err)
		}
	}
	return nil
}

// connect starts making the connection to peer.
func (c *connector) connect(peer int) {
	c.running.Go(func() {
		err := c.persist(peer, func(conn net.Conn) error { return c.settle(conn, peer) }, c.settled[peer].Load)
		if err != nil && !c.settled[peer].Load() {
			c.lose(peer, err)
		}
	})
}

// persist dials peer until use accepts a proven connection, or none is needed.
func (c *connector) persist(peer int, use func(net.Conn) error, needless func() bool) error {
	dialer := &net.Dialer{Timeout: keepalive.Timeout, KeepAliveConfig: keepalive.Config, Control: tune}
	addr := c.peers[peer].seenFrom(c.peers[c.rank]).String()
	return handshake.Persist(c.ctx, func() error {
		if needless() {
			return nil
		}
		conn, err := handshake.Connect(c.ctx, dialer, addr, c.secret, purpose, c.rank, peer)
		if err != nil {
			return err
		}
		return use(conn)
	})
}

func (c *connector) admit(conn net.Conn, peer int) {
	if c.reaches(peer) != nil {
		_ = conn.Close()
		return
	}
	_ = c.settle(conn, peer) // the dialler deals with a failure
}

// settle hands conn to the caller's side if it is the pair's one connection,
// and closes it otherwise.
func (c *connector) settle(conn net.Conn, peer int) (err error) {
	if c.rank > peer {
		err = c.awaitByte(conn)
	}
	if err != nil || c.settled[peer].Swap(true) {
		_ = conn.Close()
		return err
	}
	if c.rank < peer {
		_, _ = conn.Write([]byte{1}) // a broken connection shows when it is read
		if c.peers[peer].Addr() != c.peers[c.rank].Addr() {
			c.running.Go(func() { c.guard(peer) })
		}
	}
	c.post(func() {
		if c.conns == nil {
			c.conns = map[int]*net.TCPConn{}
		}
		c.conns[peer] = conn.(*net.TCPConn)
	})
	return nil
}

// guard notices that the path to another host is cut. Keep-alive probes pause
// while data waits, so it keeps a second connection that carries nothing. The
// peer holds it open, waiting for the byte that would choose it.
func (c *connector) guard(peer int) {
	var cut error
	err := c.persist(peer, func(conn net.Conn) error {
		cut = c.awaitByte(conn)
		_ = conn.Close()
		return nil
	}, func() bool { return false })
	c.lose(peer, cmp.Or(err, cut))
}

func (c *connector) awaitByte(conn net.Conn) error {
	defer handshake.Interrupt(c.ctx, conn)()
	_, err := conn.Read(make([]byte, 1))
	return err
}

// lose reports a broken connection once grace has passed.
func (c *connector) lose(peer int, cause error) {
	c.running.Go(func() {
		select {
		case <-time.After(grace):
			c.post(func() { c.err = cmp.Or[error](c.err, &transport.PeerError{Peer: peer, Err: cause}) })
		case <-c.ctx.Done():
		}
	})
}

func (c *connector) post(change func()) {
	c.mu.Lock()
	change()
	c.pending.Store(true)
	c.mu.Unlock()
	c.wake()
}

func (c *connector) hasNews() bool { return c.pending.Load() }

// news hands over the new connections by peer, and the first failure.
func (c *connector) news() (map[int]*net.TCPConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	conns := c.conns
	c.conns = nil
	c.pending.Store(false)
	return conns, c.err
}

func (c *connector) close() {
	c.cancel()
	if c.listener != nil {
		_ = c.listener.Close()
	}
	c.running.Wait()
	conns, _ := c.news()
	for _, conn := range conns {
		_ = conn.Close()
	}
}
