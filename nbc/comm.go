package nbc

import (
	"errors"
	"reflect"
	"slices"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// Comm is a communicator: an ordered group of ranks, whose operations never mix
// with those of another.
type Comm struct {
	node       *node
	group      *engine.Group
	rank, size int
	plan       *Plan // set on the stand-in that Prepare gives to record
	counters   Counters
	cache      cache
	message    *messageType // of the last Isend or Irecv
	messages   map[reflect.Type]*messageType

	world    bool
	plans    int   // prepared so far
	ranks    []int // in the job
	hosts    []int
	selector *coll.Selector
	topology *topology // nil unless from Cart or Graph
}

func (n *node) newComm(g *engine.Group, identity uint64, members []engine.Member, selector *coll.Selector) *Comm {
	n.engine.Admit(g, identity, members)
	c := &Comm{node: n, group: g, size: len(members), selector: selector, messages: map[reflect.Type]*messageType{}}
	for _, m := range members {
		c.ranks = append(c.ranks, m.Rank)
		if n.hosts != nil {
			c.hosts = append(c.hosts, n.hosts[m.Rank])
		}
	}
	c.rank = slices.Index(c.ranks, n.rank)
	return c
}

// Rank returns the caller's position in c, from 0 to Size()-1.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks in c.
func (c *Comm) Size() int { return c.size }

// Abort fails the whole job: every rank's requests end with [ErrAborted] and this
// cause. When it returns, all of this rank's buffers are the caller's again. The
// rank still calls Close.
func (c *Comm) Abort(cause error) {
	if cause == nil {
		cause = errors.New("no cause was given")
	}
	c.node.abort(&Error{Kind: ErrAborted, Rank: c.node.rank, Err: cause})
}

// usable reports whether c can start an operation. The lock is held.
func (c *Comm) usable() bool {
	return c.open() && (c.node.recording == 0 || c.plan != nil || !insideRecord())
}

func (c *Comm) open() bool { return c.node.err == nil && !c.group.Closed() }

// plainlyUsable is the usual case of usable, small enough to be inlined.
func (c *Comm) plainlyUsable() bool { return c.open() && c.node.recording == 0 }

// unusable says why c cannot start an operation.
func (c *Comm) unusable(op string) error {
	switch n := c.node; {
	case n.err != nil:
		return n.err.in(op, 0)
	case c.group.Closed():
		return &Error{Kind: ErrClosed, Op: op, Rank: n.rank, Err: errors.New("the communicator is closed")}
	}
	return c.invalid(op, errors.New("inside record, use only the communicator that it is given"))
}

// invalid fails the job because of a bad argument, and returns the job's error.
func (c *Comm) invalid(op string, cause error) error {
	n := c.node
	e := &Error{Kind: ErrArgument, Op: op, Rank: n.rank, Err: cause}
	n.fail(e)
	return e
}

// refuse leaves the library with a request that has failed.
func (c *Comm) refuse(err error) Request {
	c.node.leave()
	return Request{node: c.node, op: engine.Failed(err)}
}

// reject is refuse for a bad argument that was found before taking the lock.
func (c *Comm) reject(op string, cause error) Request {
	if c.node.enter(); !c.usable() {
		return c.refuse(c.unusable(op))
	}
	return c.refuse(c.invalid(op, cause))
}

// Counters are what a communicator has done on this rank.
type Counters struct {
	// Collectives counts those started, each of a Plan's among them.
	Collectives uint64
	// Sends and Receives count calls of Isend and Irecv. InlineSends are the sends
	// that needed no request.
	Sends, InlineSends, Receives uint64
	// CacheHits and CacheMisses count the calls that found their schedule, and
	// those that compiled it.
	CacheHits, CacheMisses uint64
	// BytesSent counts payload by transport: "shm", "tcp", "verbs" or
	// "verbs-model", and "self" for a rank's messages to itself.
	BytesSent map[string]uint64
}

// Counters returns c's counters so far.
func (c *Comm) Counters() Counters {
	n := c.node
	n.enter()
	defer n.leave()
	counters := c.counters
	counters.Collectives, counters.BytesSent = c.group.Calls(), map[string]uint64{}
	for i, name := range slices.Concat(n.names, []string{"self"}) {
		if sent := c.group.Sent[i]; sent > 0 {
			counters.BytesSent[name] = sent
		}
	}
	return counters
}
