package job

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/rondo-hpc/rondo/internal/handshake"
	"github.com/rondo-hpc/rondo/internal/keepalive"
)

const (
	// headStart is each address's lead over the next, so that ranks settle on
	// the same network when several work.
	headStart = 200 * time.Millisecond
	// connectLimit keeps the kernel's lengthening retries from hiding a host
	// that has come up since.
	connectLimit = 5 * time.Second
	maxPause     = 250 * time.Millisecond
)

// visit connects j to the hub.
func (m meeting) visit(ctx context.Context, j *Job) error {
	conn, err := m.findHub(ctx)
	if err != nil {
		return &Failure{Lost: fmt.Errorf("could not be joined: %w", err)}
	}
	var watcher net.Conn
	if local, ok := conn.LocalAddr().(*net.TCPAddr); ok {
		j.addr = ipOf(local)
		err := handshake.Persist(ctx, func() (err error) {
			watcher, err = m.dial(ctx, conn.RemoteAddr().String(), watchRank+m.rank)
			return err
		})
		if err != nil {
			_ = conn.Close()
			return &Failure{Lost: fmt.Errorf("could not be joined: %w", err)}
		}
	}
	w := newWire(conn)
	var reading sync.WaitGroup
	reading.Go(func() { j.end(&Failure{Lost: w.read(j.size, j.receive)}) })
	if watcher != nil {
		reading.Go(func() {
			if err := awaitSilence(watcher); err != nil {
				j.end(&Failure{Lost: err})
			}
		})
	}
	j.hub = afterClose{w, func() {
		if watcher != nil {
			_ = watcher.Close()
		}
		reading.Wait()
	}}
	return nil
}

// findHub returns a connection to the first address that proves to be rank 0.
func (m meeting) findHub(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var winner net.Conn
	var won sync.Once
	var dialling sync.WaitGroup
	errs := make([]error, len(m.addrs))
	for i, addr := range m.addrs {
		dialling.Go(func() {
			if i > 0 && !pause(ctx, time.Duration(i)*headStart) {
				return
			}
			var conn net.Conn
			if conn, errs[i] = m.redial(ctx, addr); errs[i] != nil {
				return
			}
			won.Do(func() { winner = conn; cancel() })
			if winner != conn {
				_ = conn.Close()
			}
		})
	}
	dialling.Wait()
	if winner == nil {
		return nil, errors.Join(errs...)
	}
	return winner, nil
}

// redial keeps trying, as rank 0 may start late and its name may not resolve yet.
func (m meeting) redial(ctx context.Context, addr string) (net.Conn, error) {
	var telling error
	for wait := time.Millisecond; ; wait = min(2*wait, maxPause) {
		conn, err := m.dial(ctx, addr, m.rank)
		if err == nil || errors.Is(err, handshake.ErrRefused) {
			return conn, err
		}
		if telling == nil || ctx.Err() == nil {
			telling = err
		}
		if !pause(ctx, wait) {
			return nil, fmt.Errorf("%w (last try: %w)", context.Cause(ctx), telling)
		}
	}
}

func (m meeting) dial(ctx context.Context, addr string, as int) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: connectLimit, KeepAliveConfig: keepalive.Config}
	return handshake.Connect(ctx, dialer, addr, m.key, purpose, as, 0)
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
