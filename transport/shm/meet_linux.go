package shm

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/internal/handshake"
	"github.com/rondo-hpc/rondo/transport"
)

// The ranks of a host find each other by trying to bind one abstract Unix socket,
// whose name comes from the job's secret. The winner leads: it creates the memory,
// and hands it to those that could connect. So "same host" is never a guess.

const purpose = "shm"

// meeting is one rank's part in that.
type meeting struct {
	cfg    transport.Config
	leader int
	conn   *net.UnixConn // to the leader; nil on the leader

	listener net.Listener
	serving  sync.WaitGroup
	mu       sync.Mutex
	guests   []*net.UnixConn
}

func meet(ctx context.Context, cfg transport.Config) (*meeting, error) {
	mac := hmac.New(sha256.New, cfg.Secret)
	mac.Write([]byte(purpose))
	name := fmt.Sprintf("@rondo-shm-%x", mac.Sum(nil)[:16])

	m := &meeting{cfg: cfg, leader: cfg.Rank}
	for {
		listener, err := net.Listen("unix", name)
		if err == nil {
			m.listener = listener
			m.serving.Go(func() { handshake.Serve(listener, cfg.Secret, purpose, 0, m.admit) })
			return m, nil
		}
		if !errors.Is(err, unix.EADDRINUSE) {
			return m, err
		}
		// A refusal means that the leader is between bind and listen, or has gone.
		if err = m.visit(ctx, name); !errors.Is(err, unix.ECONNREFUSED) && !errors.Is(err, unix.EAGAIN) {
			return m, err
		}
		time.Sleep(time.Millisecond)
	}
}

func (m *meeting) admit(conn net.Conn, _ int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.guests = append(m.guests, conn.(*net.UnixConn))
	// A guest that cannot be told reports that itself.
	_ = binary.Write(conn, binary.LittleEndian, uint32(m.leader))
}

func (m *meeting) visit(ctx context.Context, name string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", name)
	if err != nil {
		return err
	}
	m.conn = conn.(*net.UnixConn)
	if err := handshake.Dial(ctx, conn, m.cfg.Secret, purpose, m.cfg.Rank, 0); err != nil {
		return err
	}
	defer handshake.Interrupt(ctx, conn)()
	var leader uint32
	if err := binary.Read(conn, binary.LittleEndian, &leader); err != nil {
		return err
	}
	m.leader = int(leader)
	return nil
}

const (
	// filesPerMessage is the kernel's SCM_MAX_FD.
	filesPerMessage = 253
	// filesInFlight stays under the usual limit on open files, which also bounds
	// those that one user has on their way through sockets.
	filesInFlight = 1000
)

// give sends descriptors to every guest.
func (m *meeting) give(ctx context.Context, fds []int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var sends errgroup.Group
	sends.SetLimit(filesInFlight / min(len(fds), filesPerMessage))
	for _, conn := range m.guests {
		sends.Go(func() error {
			defer handshake.Interrupt(ctx, conn)()
			for batch := range slices.Chunk(fds, filesPerMessage) {
				var ack [1]byte
				if _, _, err := conn.WriteMsgUnix(ack[:], unix.UnixRights(batch...), nil); err != nil {
					return err
				}
				if _, err := io.ReadFull(conn, ack[:]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return sends.Wait()
}

// take receives n descriptors from the leader. It returns those that came, even
// with an error.
func (m *meeting) take(ctx context.Context, n int) (fds []int, err error) {
	defer handshake.Interrupt(ctx, m.conn)()
	space := make([]byte, unix.CmsgSpace(4*filesPerMessage))
	for len(fds) < n {
		var ack [1]byte
		_, used, flags, _, err := m.conn.ReadMsgUnix(ack[:], space)
		if err != nil {
			return fds, err
		}
		messages, _ := unix.ParseSocketControlMessage(space[:used]) // the kernel wrote them
		for _, message := range messages {
			batch, _ := unix.ParseUnixRights(&message)
			fds = append(fds, batch...)
		}
		if flags&unix.MSG_CTRUNC != 0 {
			return fds, fmt.Errorf("no room for %d more open files: raise ulimit -n", n)
		}
		if _, err := m.conn.Write(ack[:]); err != nil {
			return fds, err
		}
	}
	return fds, nil
}

func (m *meeting) close() {
	if m.conn != nil {
		m.conn.Close()
	}
	if m.listener != nil {
		m.listener.Close()
	}
	m.serving.Wait()
	for _, conn := range m.guests {
		conn.Close()
	}
}
