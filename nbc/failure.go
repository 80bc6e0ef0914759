package nbc

import (
	"errors"
	"time"

	"github.com/rondo-hpc/rondo/nbc/internal/engine"
	"github.com/rondo-hpc/rondo/nbc/internal/job"
)

// checkFault fails the job if the engine has stopped.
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
	n.acquireToAbort(e.Err)
	n.attend()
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
