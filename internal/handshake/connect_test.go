package handshake

import (
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// serveOn runs rank 3 on a listener of wrap's making, and returns its address.
func serveOn(t *testing.T, wrap func(net.Listener) net.Listener) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { Serve(wrap(l), secret, "test", 3, func(conn net.Conn, _ int) { conn.Close() }) })
	t.Cleanup(func() { l.Close(); serving.Wait() })
	return l.Addr().String()
}

func persist(t *testing.T, addr string, secret []byte) (tries int, err error) {
	err = Persist(t.Context(), func() error {
		tries++
		conn, err := Connect(t.Context(), new(net.Dialer), addr, secret, "test", 7, 3)
		if err == nil {
			conn.Close()
		}
		return err
	})
	return tries, err
}

// dropping hangs up on its first callers.
type dropping struct {
	net.Listener
	drops int
}

func (l *dropping) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if l.drops--; err == nil && l.drops >= 0 {
		conn.Close()
	}
	return conn, err
}

func TestOnlyADroppedHandshakeIsRepeated(t *testing.T) {
	addr := serveOn(t, func(l net.Listener) net.Listener { return &dropping{l, 2} })
	tries, err := persist(t, addr, secret)
	require.NoError(t, err)
	assert.Equal(t, 3, tries)

	tries, err = persist(t, addr, []byte("another secret"))
	require.ErrorIs(t, err, ErrRefused)
	assert.Equal(t, 1, tries)

	tries, err = persist(t, "no port", secret)
	require.Error(t, err)
	assert.Equal(t, 1, tries)
}

// rationed is a listener in a process that has only a few descriptors to spare.
type rationed struct {
	net.Listener
	open atomic.Int32
}

const ration = 4

func (l *rationed) Accept() (net.Conn, error) {
	if l.open.Load() == ration {
		return nil, syscall.EMFILE
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.open.Add(1)
	return counted{conn, sync.OnceFunc(func() { l.open.Add(-1) })}, nil
}

type counted struct {
	net.Conn
	closed func()
}

func (c counted) Close() error {
	c.closed()
	return c.Conn.Close()
}

func TestSilentConnectionsGiveWayWhenDescriptorsRunOut(t *testing.T) {
	addr := serveOn(t, func(l net.Listener) net.Listener { return &rationed{Listener: l} })
	for range 2 * ration {
		conn, err := net.Dial("tcp", addr)
		require.NoError(t, err)
		defer conn.Close()
	}
	began := time.Now()
	_, err := persist(t, addr, secret)
	require.NoError(t, err)
	assert.Less(t, time.Since(began), patience/2)
}
