package nbc

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
	"github.com/rondo-hpc/rondo/nbc/internal/job"
	"github.com/rondo-hpc/rondo/nbc/internal/trace"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// node is one rank's state, which all its communicators share.
type node struct {
	lock
	engine    *engine.Engine
	err       *Error // why the job failed
	recording int    // calls of Prepare under way
	background
	tracer      *trace.Recorder // nil when off
	crowdedHere bool
	yields      uint
	inProcess   bool
	waiters     []chan int // spare, for callers that sleep

	rank     int
	job      *job.Job
	settings settings
	connections
	crowded  bool
	builder  schedule.Builder
	layout   layout // of the call being made
	overlaps overlapFinder
	shape    coll.Shape
	plans    map[*Plan]struct{}

	linkGrace *time.Timer
	onFailure func(error)
	// causes has an entry for each goroutine rank, so that the others get the very
	// error that it failed with.
	causes []*Error

	closeOnce sync.Once
	closeErr  error
	ended     bool // nothing can fail the job any more
}

func newNode(j *job.Job, s settings, causes []*Error) *node {
	n := &node{rank: j.Rank(), inProcess: j.InProcess(), job: j, settings: s, causes: causes, plans: map[*Plan]struct{}{}}
	n.background.init()
	return n
}

// open connects the rank and returns the job's communicator.
func (n *node) open(ctx context.Context) (*Comm, error) {
	if err := n.form(ctx); err != nil {
		n.announce(n.errorOf(err).in("Init", 0))
		_ = n.disconnect() // the first error is the one to report
		n.job.Close()
		return nil, n.err
	}
	cfg := engine.Config{
		Rank: n.rank, Routes: n.routes, Transports: n.transports,
		Elements:  describeElements,
		Dropped:   func(f *engine.Fault) error { return n.errorOfFault(f) },
		Abandoned: n.leave,
	}
	if n.tracer != nil {
		cfg.Tracer = n.tracer
	}
	n.engine = engine.New(cfg)

	members := make([]engine.Member, n.job.Size())
	for rank := range members {
		members[rank].Rank = rank
	}
	c := n.newComm(n.engine.NewGroup(), 0, members, n.settings.selector)
	c.world = true
	liveNodes.Store(n, nil)
	n.stopped.Go(n.serve)
	return c, nil
}

func (n *node) form(ctx context.Context) error {
	if invalid := n.settings.invalid; invalid != nil {
		return &Error{Kind: ErrArgument, Rank: n.rank, Err: invalid}
	}
	t, err := n.agree(ctx)
	if err != nil {
		return err
	}
	n.crowded, n.crowdedHere = t.crowded, t.crowdedHere
	if t.trace != "" {
		if n.tracer, err = trace.New(n.rank, t.trace); err != nil {
			return &Error{Kind: ErrArgument, Rank: n.rank, Err: err}
		}
	}
	return n.connect(ctx, t.verbs)
}

// enter takes the lock for a caller. Whoever is turning the engine steps aside.
func (n *node) enter() {
	if !n.acquirePlainly() {
		n.enterAndAttend()
	}
}

func (n *node) enterAndAttend() {
	if !n.tryAcquire() {
		n.acquire()
	}
	if n.notices.Load()&reminder != 0 {
		n.notices.And(^uint32(reminder))
		n.noteCaller()
	}
}

// leave ends a call.
func (n *node) leave() {
	if n.engine.Fault != nil {
		n.onFault()
	}
	n.release()
}

func (n *node) checkFault() {
	if n.engine.Fault != nil {
		n.onFault()
	}
}

// linkGrace is how long a broken link waits for the job to give the real reason,
// which is usually that the peer has failed with a cause of its own.
const linkGrace = 300 * time.Millisecond

func (n *node) onFault() {
	f := n.engine.Fault
	if n.err != nil || n.ended {
		return
	}
	if f.Kind != engine.LinkLost {
		n.fail(n.errorOfFault(f))
	} else if n.linkGrace == nil {
		n.linkGrace = time.AfterFunc(linkGrace, func() { n.abort(n.errorOfFault(f)) })
	}
}

// abort is fail for callers that do not hold the lock.
func (n *node) abort(e *Error) {
	n.enter()
	n.fail(e)
	n.leave()
}

// fail fails the job, unless it has failed or ended already.
func (n *node) fail(e *Error) {
	if n.err != nil || n.ended {
		return
	}
	n.announce(e)
	n.engine.Stop(func(op *engine.Operation) error { return n.err.in(op.Description().Name, op.Round()) })
	n.checkCondition()
	if n.onFailure != nil {
		n.onFailure(n.err)
	}
}

// announce sets n.err: to the job's failure if one is known, else to e, which it
// tells the other ranks.
func (n *node) announce(e *Error) {
	if f := n.job.Failure(); f != nil {
		n.err = n.errorOf(f)
		return
	}
	if n.err = e; n.causes != nil {
		n.causes[n.rank] = e
	}
	n.job.Fail(e.report())
}

// errorOf gives any error of this rank's, or the job's failure, the form of an
// Error.
func (n *node) errorOf(err error) *Error {
	if f, ok := errors.AsType[*job.Failure](err); ok {
		if n.causes != nil && f.Lost == nil {
			return n.causes[f.Rank]
		}
		return errorOfFailure(f)
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Kind: ErrAborted, Rank: n.rank, Err: err}
}
