package nbc

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
	"github.com/rondo-hpc/rondo/transport"
)

// Plan is a list of collectives, bound to their slices, that can be run many times.
type Plan struct {
	comm   *Comm
	stages engine.Plan
	bytes  int
	calls  []*engine.Description
	unpins []func()

	sealed   bool // record has returned
	freed    bool
	released chan struct{}
}

// Prepare returns the persistent form of the collectives that record calls on the
// communicator that it is given. They do not run; they are checked, compiled and
// bound to their slices, which the transports get ready to move.
//
// All ranks call Prepare, in order with c's collectives, and record the same calls.
// Inside record, waiting for a request or using any other communicator of the rank
// is [ErrArgument].
func Prepare(ctx context.Context, c *Comm, record func(*Comm)) (plan *Plan, err error) {
	n := c.node
	if record == nil || c.plan != nil {
		return nil, c.reject("Prepare", errors.New("record is nil, or Prepare was called inside one")).Wait(ctx)
	}
	if n.enter(); !c.usable() {
		return nil, c.refuse(c.unusable("Prepare")).Wait(ctx)
	}
	p := &Plan{comm: c, released: make(chan struct{})}
	recorder := *c
	recorder.plan, recorder.cache, recorder.message, recorder.counters = p, cache{}, nil, Counters{}
	n.recording++
	n.plans[p] = struct{}{} // from now on, Free waits for it
	n.leave()
	defer func() {
		if plan == nil {
			p.Free()
		}
	}()
	runRecord(&recorder, record)

	if n.enter(); !c.usable() {
		return nil, c.refuse(c.unusable("Prepare")).Wait(ctx)
	}
	c.counters.CacheHits += recorder.counters.CacheHits
	c.counters.CacheMisses += recorder.counters.CacheMisses
	p.pin()
	if err := p.agree(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

var prepareCall = newDescription("Prepare")

// agree checks that all ranks have recorded the same calls, and leaves the library. It
// also marks the calls as this plan's, so that they match no others.
func (p *Plan) agree(ctx context.Context) error {
	c := p.comm
	c.plans++
	var digest uint64
	for _, d := range p.calls {
		d.Text += " in plan " + strconv.Itoa(c.plans)
		d.Signature = signatureOf(d.Text)
		digest = engine.Mix(digest, uint64(d.Signature))
	}
	calls, extremes := p.calls, []uint64{digest, ^digest}
	both := memory.Bytes(extremes)
	k := call{kind: coll.Allreduce, typ: reflect.TypeFor[uint64](), dsts: len(both), srcs: len(both), op: Max, inPlace: true}
	if err := c.startAs(prepareCall, k, both, both).Wait(ctx); err != nil || extremes[0] == ^extremes[1] {
		return err
	}
	return c.firstDifference(ctx, calls)
}

// firstDifference is called by all ranks, when they have recorded different calls. It
// passes a barrier in the name of each call, until one fails and quotes both sides.
func (c *Comm) firstDifference(ctx context.Context, calls []*engine.Description) (err error) {
	for i := 0; err == nil; i++ {
		recorded := "nothing"
		if i < len(calls) {
			recorded = calls[i].Text
		}
		d := newDescription("Prepare", fmt.Sprintf("call %d: %s", i+1, recorded))
		if c.node.enter(); !c.usable() {
			return c.refuse(c.unusable("Prepare")).Wait(ctx)
		}
		err = c.startAs(d, call{kind: coll.Barrier, typ: reflect.TypeFor[byte]()}, nil, nil).Wait(ctx)
	}
	return err
}

// runRecord is the frame that insideRecord looks for.
//
//go:noinline
func runRecord(recorder *Comm, record func(*Comm)) {
	defer func() {
		n := recorder.node
		n.enter()
		n.recording--
		recorder.plan.sealed = true
		n.leave()
	}()
	record(recorder)
}

// insideRecord tells the goroutine that is recording from the rank's others, which
// may go on using the library meanwhile.
func insideRecord() bool { return calledFrom(runRecordName) }

var runRecordName = reflect.TypeFor[Plan]().PkgPath() + ".runRecord"

// record adds a call to the plan in place of starting it, and leaves the library.
func (c *Comm) record(op *engine.Operation, program *engine.Program, bytes int) Request {
	p := c.plan
	if p.sealed {
		return c.refuse(c.invalid(program.Name, errors.New("the communicator that record is given is of no use after it returns")))
	}
	d := *program.Description // for agree to mark
	c.node.engine.Record(&p.stages, op, program.Renamed(&d))
	p.calls, p.bytes = append(p.calls, &d), p.bytes+bytes
	return c.refuse(&Error{Kind: ErrArgument, Op: program.Name, Rank: c.node.rank, Err: errWaitInRecord})
}

func (p *Plan) pin() {
	for _, t := range p.comm.node.transports {
		pinner, ok := t.(transport.Pinner)
		if !ok {
			continue
		}
		for b := range p.stages.Buffers() {
			if len(b.Bytes) == 0 || b.Block != 0 {
				continue
			}
			if unpin := pinner.TryPin(b.Bytes); unpin != nil {
				p.unpins = append(p.unpins, unpin)
			}
		}
	}
}

// Start runs the plan's collectives one after another, as one request. All ranks start
// the same plan, in order with the communicator's collectives; anything else is
// [ErrMismatch]. A plan of no calls does nothing. Starting a plan that is running, or
// after Free, is [ErrArgument].
//
// Start allocates nothing, once the rank's pools have grown to fit its busiest moment.
func (p *Plan) Start() Request {
	c, n := p.comm, p.comm.node
	n.enter()
	op := p.stages.Operation()
	switch {
	case !c.plainlyUsable() && !c.usable():
		return c.refuse(c.unusable("Start"))
	case p.freed:
		return c.refuse(c.invalid("Start", errors.New("the plan has been freed")))
	case op == nil:
		n.leave()
		return Request{}
	case op.Running():
		return c.refuse(c.invalid("Start", errors.New("the plan is still running")))
	}
	generation := op.Generation()
	n.engine.StartPlan(&p.stages, c.group)
	return n.started(op, generation, p.bytes)
}

// Free releases what the plan holds, its slices among it, once it is not running. Only
// this rank takes part. Closing the plan's communicator frees it too. Freeing the nil
// that a failed [Prepare] returns does nothing.
func (p *Plan) Free() {
	if p == nil {
		return
	}
	n := p.comm.node
	n.enter()
	defer n.leave()
	p.free()
}

func (p *Plan) free() {
	p.freed = true
	if !p.stages.Running() {
		p.release()
		return
	}
	done := p.stages.Operation().Done()
	go func() {
		<-done
		p.Free()
	}()
}

func (p *Plan) release() {
	n := p.comm.node
	if _, held := n.plans[p]; !held {
		return
	}
	for _, unpin := range p.unpins {
		unpin()
	}
	n.engine.Release(&p.stages)
	p.calls, p.unpins = nil, nil
	delete(n.plans, p)
	close(p.released)
}
