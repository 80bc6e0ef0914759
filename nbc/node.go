package nbc

import (
	"context"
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
	tracer    *trace.Recorder // nil when off
	sharesCPU bool
	brief     bool // the latest operation is short
	yields    uint
	inProcess bool
	waiters   []chan int // spare, for callers that sleep

	rank     int
	job      *job.Job
	settings settings
	connections
	crowded, crowdedHere bool
	builder              schedule.Builder
	layout               layout // of the call being made
	overlaps             overlapFinder
	shape                coll.Shape
	callText             []byte // room to word a call in
	plans                map[*Plan]struct{}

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
	n.bell, n.stop = make(chan struct{}, 1), make(chan struct{})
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
	n.crowded, n.crowdedHere, n.sharesCPU = t.crowded, t.crowdedHere, t.sharesCPU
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
	n.attend()
}

func (n *node) attend() {
	if n.notices.Load()&reminder != 0 {
		n.notices.And(^uint32(reminder))
		n.noteCaller()
	}
}

// leave ends a call.
func (n *node) leave() {
	n.checkFault()
	n.release()
}
