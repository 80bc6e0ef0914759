package verbs

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rondo-hpc/rondo/transport"
)

const (
	// pollBatch keeps one Poll short when completions never stop coming.
	pollBatch = 256
	// drainTimeout bounds the wait for a device that has stopped answering.
	drainTimeout = time.Second
)

// endpoint is one rank's transport.
type endpoint struct {
	registry
	rank     int
	ringSize int
	inbox    inbox
	courier  courier

	links    []link
	byNumber map[uint32]*link // those that have a queue pair
	dirty    []*link          // those with work for Flush
	unseen   bool             // Arm moved something that Poll has yet to report
	failure  error

	// These pass through interfaces, so as locals they would be allocated.
	request    Request
	segment    [1]Segment
	completion Completion
	inline     [inlineFrame]byte
}

func (t *endpoint) Link(peer int) (transport.Link, error) {
	switch {
	case peer < 0 || peer >= len(t.links) || peer == t.rank:
		return nil, fmt.Errorf("rank %d is not a peer of rank %d among %d", peer, t.rank, len(t.links))
	case t.links[peer].card.Problem != "":
		return nil, fmt.Errorf("rank %d cannot use RDMA: %s", peer, t.links[peer].card.Problem)
	case t.links[peer].card.Network != t.links[t.rank].card.Network:
		return nil, fmt.Errorf("RDMA cannot join rank %d on %s to rank %d on %s", t.rank, t.links[t.rank].card.Network, peer, t.links[peer].card.Network)
	}
	return &t.links[peer], nil
}

// fail keeps the first error. Send and Flush can meet one while Poll's caller sleeps.
func (t *endpoint) fail(err error) {
	if err != nil && t.failure == nil {
		t.failure = err
		t.inbox.wake()
	}
}

func (t *endpoint) Poll() (moved bool, err error) {
	moved, t.unseen = t.unseen, false
	for _, letter := range t.inbox.take() {
		t.links[letter.peer].open(letter)
		moved = true
	}
	for n := 0; n < pollBatch && t.failure == nil; n++ {
		l, err := t.nextCompletion()
		if l == nil {
			t.fail(err)
			break
		}
		l.blame(l.complete(&t.completion))
		moved = true
	}
	t.Flush()
	return moved, t.failure
}

// nextCompletion fills t.completion and returns its link, if there is one.
func (t *endpoint) nextCompletion() (*link, error) {
	if ok, err := t.device.Poll(&t.completion); !ok {
		return nil, err
	}
	if l := t.byNumber[t.completion.QueuePair]; l != nil {
		return l, nil
	}
	return nil, fmt.Errorf("RDMA completion for unknown queue pair %#x", t.completion.QueuePair)
}

func (t *endpoint) Flush() {
	for _, l := range t.dirty {
		l.flush()
	}
	t.dirty = t.dirty[:0]
}

func (t *endpoint) Arm() bool {
	if t.failure != nil {
		return false
	}
	t.fail(t.device.Arm())
	t.unseen, _ = t.Poll()
	return !t.unseen && t.failure == nil
}

func (t *endpoint) Revoke() {
	var draining []*link
	for _, l := range t.byNumber {
		// A queue pair that cannot be halted is destroyed all the same.
		if errors.Join(l.qp.Ring(), l.qp.Halt()) == nil && l.placing() {
			draining = append(draining, l)
		}
	}
	t.drain(draining)
	for _, l := range t.byNumber {
		t.unreleased = errors.Join(t.unreleased, l.qp.Close())
	}
	for peer := range t.links {
		t.links[peer].releaseMemory()
	}
	t.byNumber, t.dirty = nil, nil
	t.failure = errors.New("the RDMA transport is closed")
}

// drain waits until the device has given back all that halted links posted.
func (t *endpoint) drain(links []*link) {
	busy := func(l *link) bool { return l.posted.size > 0 || l.signalled.size > 0 }
	for start := time.Now(); slices.ContainsFunc(links, busy) && time.Since(start) < drainTimeout; {
		l, err := t.nextCompletion()
		switch {
		case err != nil:
			return
		case l == nil:
			time.Sleep(50 * time.Microsecond)
		default:
			l.discard(&t.completion)
		}
	}
}

func (t *endpoint) Close() error {
	if t.courier != nil {
		t.courier.close()
	}
	t.Revoke()
	device := t.device
	err := t.unpinAll()
	if device != nil {
		err = errors.Join(err, device.Close())
	}
	t.courier = nil
	return err
}
