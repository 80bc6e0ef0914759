package job

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"
)

// linger bounds how long closing waits for queued messages to leave.
const linger = time.Second

// wire is a port over a connection. It has a queue and a writer of its own, so a
// rank that does not read holds up nobody else. The protocol bounds the queue: a
// rank has one exchange under way, and a job one verdict.
type wire struct {
	conn    net.Conn
	closing sync.Once

	mu      sync.Mutex
	queue   []message
	drained chan struct{} // closed when no writer is running
}

func newWire(conn net.Conn) *wire { return &wire{conn: conn, drained: alreadySent} }

func (w *wire) send(m message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(w.queue, m)
	if isClosed(w.drained) {
		w.drained = make(chan struct{})
		go w.drain()
	}
}

// drain ignores errors. The reader meets them too, but only after the peer's
// last words, which may name the real cause.
func (w *wire) drain() {
	out := bufio.NewWriter(w.conn)
	for {
		w.mu.Lock()
		batch := w.queue
		w.queue = nil
		if len(batch) == 0 {
			close(w.drained)
			w.mu.Unlock()
			return
		}
		w.mu.Unlock()
		for _, m := range batch {
			m.write(out)
		}
		_ = out.Flush()
	}
}

func (w *wire) sent() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.drained
}

func (w *wire) close() {
	w.closing.Do(func() { // a second caller waits too
		flush(linger, w)
		_ = w.conn.Close()
		<-w.sent()
	})
}

// read delivers messages until the connection ends, and returns why it did.
func (w *wire) read(size int, deliver func(message)) error {
	in := bufio.NewReader(w.conn)
	for {
		m, err := readMessage(in, size)
		if err != nil {
			return whyLost(err)
		}
		deliver(m)
	}
}

// whyLost words a connection's error as the end of a sentence about a rank.
func whyLost(err error) error {
	switch {
	case isHangUp(err):
		return errClosed
	case errors.Is(err, errMalformed):
		return err
	}
	return fmt.Errorf("is cut off: %w", err)
}

func isHangUp(err error) bool {
	const windowsReset = syscall.Errno(10054)
	hangUps := []error{io.EOF, io.ErrUnexpectedEOF, net.ErrClosed, syscall.ECONNRESET, windowsReset}
	return slices.ContainsFunc(hangUps, func(hangUp error) bool { return errors.Is(err, hangUp) })
}
