package job

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"
)

// meeting is where and how a rank finds its job.
type meeting struct {
	rank, size int
	// key admits a process to the job.
	key []byte
	// listener is rank 0's, and the meeting closes it.
	listener net.Listener
	// addrs are the addresses at which rank 0 may be, best first.
	addrs     []string
	onFailure func(*Failure)
}

// attend returns once every rank has arrived.
func (m meeting) attend(ctx context.Context) (*Job, error) {
	j := newJob(m.rank, m.size)
	j.onFailure = m.onFailure
	if m.rank == 0 {
		m.host(j)
	} else if err := m.visit(ctx, j); err != nil {
		return nil, err
	}
	welcome, err := j.awaitWelcome(ctx)
	if err != nil {
		j.Close()
		return nil, err
	}
	j.secret = derive(m.key, "job secret", string(welcome[0]))
	var addr netip.Addr
	if addr.UnmarshalBinary(welcome[1]) == nil && addr.IsValid() {
		j.addr = addr
	}
	return j, nil
}

// awaitWelcome stays on a moment past the deadline, to hear who is missing.
func (j *Job) awaitWelcome(ctx context.Context) ([][]byte, error) {
	j.hub.send(message{kind: kindJoin, rank: j.rank, parts: [][]byte{[]byte(strconv.Itoa(j.size))}})
	done := ctx.Done()
	var unanswered <-chan time.Time
	for {
		select {
		case reply := <-j.replies:
			return j.open(kindJoin, reply)
		case <-j.ended:
			if len(j.replies) > 0 {
				return j.open(kindJoin, <-j.replies)
			}
			return nil, withCause(ctx, j.endError())
		case <-done:
			if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return nil, context.Cause(ctx)
			}
			j.hub.send(message{kind: kindOverdue, rank: j.rank, parts: [][]byte{nil}})
			done, unanswered = nil, time.After(linger)
		case <-unanswered:
			return nil, fmt.Errorf("rank 0 has stopped answering: %w", ctx.Err())
		}
	}
}

// withCause adds to err that ctx has ended, if it has.
func withCause(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	return fmt.Errorf("%w: %w", err, context.Cause(ctx))
}

// derive makes a key for one use from another.
func derive(key []byte, labels ...string) []byte {
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%q", labels)
	return mac.Sum(nil)
}
