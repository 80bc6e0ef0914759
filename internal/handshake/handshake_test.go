package handshake

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var secret = []byte("a secret of some length")

// serve runs rank 3, which sends each admitted peer its own rank.
func serve(t *testing.T, network, addr string) (dial func() net.Conn) {
	l, err := net.Listen(network, addr)
	require.NoError(t, err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		Serve(l, secret, "test", 3, func(conn net.Conn, peer int) {
			defer conn.Close()
			_, _ = conn.Write([]byte{byte(peer)})
		})
	}()
	t.Cleanup(func() { l.Close(); <-done })
	return func() net.Conn {
		conn, err := net.Dial(network, l.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
}

func requireAdmitted(t *testing.T, conn net.Conn) {
	t.Helper()
	require.NoError(t, Dial(t.Context(), conn, secret, "test", 7, 3))
	rest, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Equal(t, []byte{7}, rest)
}

// tap records what passes through a connection.
type tap struct {
	net.Conn
	sent, received bytes.Buffer
}

func (c *tap) Write(p []byte) (int, error) { return io.MultiWriter(&c.sent, c.Conn).Write(p) }
func (c *tap) Read(p []byte) (int, error)  { return io.TeeReader(c.Conn, &c.received).Read(p) }

// script is a peer that says fixed bytes, whatever it is told.
type script struct {
	net.Conn
	says io.Reader
}

func (s script) Read(p []byte) (int, error)  { return s.says.Read(p) }
func (s script) Write(p []byte) (int, error) { return len(p), nil }

func TestAdmitsOwnUserOnUnixSocket(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not name a Unix socket's peer")
	}
	requireAdmitted(t, serve(t, "unix", filepath.Join(t.TempDir(), "s"))())
}

func TestRefusesAnyDifference(t *testing.T) {
	dial := serve(t, "tcp", "127.0.0.1:0")
	for name, c := range map[string]struct {
		secret, purpose string
		self, peer      int
	}{
		"secret":        {"another", "test", 7, 3},
		"purpose":       {string(secret), "other", 7, 3},
		"server's rank": {string(secret), "test", 7, 4},
		"negative rank": {string(secret), "test", -1, 3},
	} {
		conn := dial()
		require.ErrorIs(t, Dial(t.Context(), conn, []byte(c.secret), c.purpose, c.self, c.peer), ErrRefused, name)
		rest, _ := io.ReadAll(conn)
		assert.Empty(t, rest, name)
	}
	requireAdmitted(t, dial())
}

func TestRecordingIsOfNoUse(t *testing.T) {
	conn := &tap{Conn: serve(t, "tcp", "127.0.0.1:0")()}
	requireAdmitted(t, conn)
	assert.NotContains(t, conn.sent.String()+conn.received.String(), string(secret))
	assert.ErrorIs(t, challenge(script{says: &conn.sent}, &transcript{secret: secret, purpose: "test", server: 3}), ErrRefused)
	assert.ErrorIs(t, Dial(t.Context(), script{says: &conn.received}, secret, "test", 7, 3), ErrRefused)
}

func TestDialEndsWithItsContext(t *testing.T) {
	conn, silent := net.Pipe()
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, Dial(ctx, conn, secret, "test", 1, 0), context.DeadlineExceeded)
}

func TestGarbageIsDropped(t *testing.T) {
	dial := serve(t, "tcp", "127.0.0.1:0")
	conn := dial()
	_, err := io.WriteString(conn, "GET / HT")
	require.NoError(t, err)
	got, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Len(t, got, len(magic)+nonceLen)
	requireAdmitted(t, dial())
}

func TestSilentConnectionsAreBoundedAndDelayNobody(t *testing.T) {
	dial := serve(t, "tcp", "127.0.0.1:0")
	oldest := dial()
	for range maxPending {
		_, err := io.ReadFull(dial(), make([]byte, len(magic)))
		require.NoError(t, err)
	}
	require.NoError(t, oldest.SetDeadline(time.Now().Add(patience/2)))
	_, err := io.ReadAll(oldest)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	requireAdmitted(t, dial())
}

func FuzzHandshake(f *testing.F) {
	f.Add([]byte(magic))
	f.Add(append([]byte(magic), make([]byte, rankLen+nonceLen+proofLen)...))
	f.Add([]byte("SSH-2.0-OpenSSH_9.2\r\n"))
	f.Fuzz(func(t *testing.T, says []byte) {
		require.Error(t, challenge(script{says: bytes.NewReader(says)}, &transcript{secret: secret}))
		require.Error(t, answer(script{says: bytes.NewReader(says)}, &transcript{secret: secret}))
	})
}
