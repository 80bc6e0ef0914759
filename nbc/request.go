package nbc

import (
	"context"
	"iter"
	"slices"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// Request is an operation that has been started. It is a small value that may be
// copied, asked any number of times, or dropped. The zero Request is complete.
//
// Once a request reports completion or an error, its buffers are the caller's
// again.
type Request struct {
	node       *node
	op         *engine.Operation
	generation uint32
}

// started leaves the library after starting op, which moves some number of bytes.
func (n *node) started(op *engine.Operation, generation uint32, bytes int) Request {
	if op.Generation() != generation {
		n.leave()
		return Request{}
	}
	n.brief = bytes < briefBytes
	if n.starts++; n.absences != 0 || bytes >= sampledBytes || n.starts%sampleEvery == 0 {
		n.expectAbsence(bytes)
	}
	n.leave()
	return Request{n, op, generation}
}

// succeeded needs no lock.
func (r Request) succeeded() bool { return r.op == nil || r.op.Generation() != r.generation }

func (r Request) finished() bool { return r.succeeded() || !r.op.Running() }

// outcome is the error of a request that has finished.
func (r Request) outcome() error {
	if r.succeeded() {
		return nil
	}
	return r.op.Err()
}

// Test advances the rank's operations a little, and reports whether r has finished.
// An error means that it has.
func (r Request) Test() (done bool, err error) {
	if r.succeeded() {
		return true, nil
	}
	n := r.node
	n.enterToWait()
	if !r.finished() {
		if !n.engine.Turn() && n.sharesCPU {
			n.giveWay() // a loop of Tests would otherwise keep the CPU for a time slice
		}
		n.checkFault()
	}
	done, err = r.finished(), r.outcome()
	n.leave()
	return done, err
}

// Wait returns when r has finished.
//
// If ctx ends first, Wait aborts the job, as nothing less could give the buffers
// back. To wait without that, select on [Request.Done].
func (r Request) Wait(ctx context.Context) error {
	if r.succeeded() {
		return nil
	}
	n, live := r.node, ctx.Err() == nil
	n.enterToWait()
	if live && n.tracer == nil && !n.sharesCPU {
		// Most waits end within these turns.
		for turn := 0; turn < turnsPerLook && !r.finished(); turn++ {
			if !n.engine.Turn() {
				memory.Pause()
			}
		}
	}
	if !r.finished() {
		n.wait(ctx, r, nil)
	}
	err := r.outcome()
	n.leave()
	return err
}

var closedChannel = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done returns a channel that is closed when r has finished. Wait or Test then
// gives the outcome at once.
func (r Request) Done() <-chan struct{} {
	if r.succeeded() {
		return closedChannel
	}
	n := r.node
	n.enterToWait()
	if r.finished() {
		n.leave()
		return closedChannel
	}
	done := r.op.Done()
	n.handOver()
	return done
}

// WaitAll waits for every request, and returns the first error among them.
func WaitAll(ctx context.Context, reqs ...Request) (first error) {
	for _, r := range reqs {
		if err := r.Wait(ctx); first == nil {
			first = err
		}
	}
	return first
}

// Completed yields the index and the outcome of each request once, as it finishes.
// ctx is as for [Request.Wait]. Leaving the loop early leaves the rest running.
func Completed(ctx context.Context, reqs []Request) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		reqs := slices.Clone(reqs) // the loop's body may reuse the entries that it has seen
		finished := make(chan int, len(reqs))
		for i, r := range reqs {
			r.watch(finished, i)
		}
		seen := make([]bool, len(reqs))
		defer func() {
			for i, r := range reqs {
				if !seen[i] {
					r.unwatch(finished)
				}
			}
		}()
		oldest := 0
		for range reqs {
			for seen[oldest] {
				oldest++
			}
			i := reqs[oldest].waitForAny(ctx, finished)
			seen[i] = true
			if !yield(i, reqs[i].Wait(ctx)) {
				return
			}
		}
	}
}

// watch has index sent on finished once r has finished.
func (r Request) watch(finished chan<- int, index int) {
	if r.succeeded() {
		finished <- index
		return
	}
	r.node.enterToWait()
	if r.finished() {
		finished <- index
	} else {
		r.op.Watch(finished, index)
	}
	r.node.leave()
}

func (r Request) unwatch(finished chan<- int) {
	if !r.succeeded() {
		r.node.enter()
		r.op.Unwatch(finished)
		r.node.leave()
	}
}

// waitForAny receives from finished, which is watching r among others.
func (r Request) waitForAny(ctx context.Context, finished chan int) int {
	if len(finished) == 0 {
		_ = ctx.Done() // a nil context panics here, and not under the lock
		r.node.enter()
		if !r.finished() {
			r.node.wait(ctx, r, finished)
		}
		r.node.leave()
	}
	return <-finished
}
