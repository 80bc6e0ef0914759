package handshake

import (
	"container/list"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	// maxPending bounds the descriptors that strangers can hold.
	maxPending = 1024
	// patience is how long a connection may take to prove itself.
	patience = 30 * time.Second
	// acceptPause lets a shortage of descriptors pass.
	acceptPause = 10 * time.Millisecond
)

// Serve accepts connections for rank self until l is closed, and gives admit
// each one that proves secret, with the rank that it claims. admit owns the
// connection, must check that the rank is in range, and runs concurrently with
// itself. Serve returns once every call of admit has.
//
// Connections that prove nothing never hold up others: when too many wait, or
// descriptors run out, the oldest are dropped.
func Serve(l net.Listener, secret []byte, purpose string, self int, admit func(conn net.Conn, peer int)) {
	var running sync.WaitGroup
	defer running.Wait()
	var waiting pending
	defer waiting.trim(0)
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			waiting.trim(waiting.count() / 2)
			continue
		}
		waiting.trim(maxPending - 1)
		entry := waiting.add(conn)
		running.Go(func() {
			t := transcript{secret: secret, purpose: purpose, server: uint32(self)}
			_ = conn.SetDeadline(time.Now().Add(patience))
			err := challenge(conn, &t)
			waiting.remove(entry) // first, so that a client that has our proof is never dropped
			if err == nil {
				_, err = conn.Write(t.proof(roleServer))
			}
			if err != nil || conn.SetDeadline(time.Time{}) != nil {
				_ = conn.Close()
				return
			}
			admit(conn, int(t.client))
		})
	}
}

// pending holds the connections that have yet to prove themselves, oldest first.
type pending struct {
	mu    sync.Mutex
	conns list.List
}

func (p *pending) add(conn net.Conn) *list.Element {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conns.PushBack(conn)
}

func (p *pending) remove(entry *list.Element) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns.Remove(entry)
}

func (p *pending) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conns.Len()
}

// trim closes the oldest connections until at most keep are left.
func (p *pending) trim(keep int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.conns.Len() > keep {
		_ = p.conns.Remove(p.conns.Front()).(net.Conn).Close()
	}
}
