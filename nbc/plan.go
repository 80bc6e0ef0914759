package nbc

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"slices"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
	"github.com/rondo-hpc/rondo/transport"
)

// Plan is a list of collectives, bound to their slices, that can be run many times.
type Plan struct {
	comm   *Comm
	stages []engine.Stage
	bytes  int
	last   Request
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
	recorder.plan, recorder.cache, recorder.message = p, cache{}, nil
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
	calls := make([]string, len(p.stages))
	for i, stage := range p.stages {
		calls[i] = stage.Program.Text
	}
	p.pin()
	barrier := call{kind: coll.Barrier, typ: reflect.TypeFor[byte]()}
	if err := c.startAs(newDescription("Prepare", calls...), barrier, nil, nil).Wait(ctx); err != nil {
		return nil, err
	}
	return p, nil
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
func insideRecord() bool {
	var callers [128]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for {
		frame, more := frames.Next()
		if frame.Function == runRecordName {
			return true
		}
		if !more {
			return false
		}
	}
}

var runRecordName = reflect.TypeFor[Plan]().PkgPath() + ".runRecord"

// record adds a call to the plan in place of starting it, and leaves the library.
func (c *Comm) record(op *engine.Operation, program *engine.Program, bytes int) Request {
	p := c.plan
	if p.sealed {
		return c.refuse(c.invalid(program.Name, errors.New("the communicator that record is given is of no use after it returns")))
	}
	program.Users++
	p.stages = append(p.stages, engine.Stage{Program: program, Buffers: slices.Clone(op.Buffers())})
	p.bytes += bytes
	c.node.engine.Discard(op)
	return c.refuse(&Error{Kind: ErrArgument, Op: program.Name, Rank: c.node.rank, Err: errWaitInRecord})
}

func (p *Plan) pin() {
	for _, t := range p.comm.node.transports {
		pinner, ok := t.(transport.Pinner)
		if !ok {
			continue
		}
		for _, stage := range p.stages {
			for _, b := range stage.Buffers {
				if len(b.Bytes) == 0 || b.Block != 0 {
					continue
				}
				if unpin := pinner.TryPin(b.Bytes); unpin != nil {
					p.unpins = append(p.unpins, unpin)
				}
			}
		}
	}
}

// Start runs the plan's collectives one after another, as one request. All ranks call
// it, in order with the communicator's collectives. Starting a plan that is running or
// freed is [ErrArgument].
func (p *Plan) Start() Request {
	c, n := p.comm, p.comm.node
	switch n.enter(); {
	case !c.usable():
		return c.refuse(c.unusable("Start"))
	case p.freed:
		return c.refuse(c.invalid("Start", errors.New("the plan has been freed")))
	case !p.last.finished():
		return c.refuse(c.invalid("Start", errors.New("the plan is still running")))
	case len(p.stages) == 0:
		n.leave()
		return Request{}
	}
	op := n.engine.NewOperation()
	generation := op.Generation()
	p.last.node, p.last.op, p.last.generation = n, op, generation
	n.engine.StartStages(op, c.group, p.stages)
	return n.started(op, generation, p.bytes)
}

// Free releases what the plan holds, once it is not running. Only this rank takes
// part.
func (p *Plan) Free() {
	n := p.comm.node
	n.enter()
	defer n.leave()
	p.freed = true
	if p.last.finished() {
		p.release()
		return
	}
	done := p.last.op.Done()
	go func() {
		<-done
		p.Free()
	}()
}

func (p *Plan) release() {
	plans := p.comm.node.plans
	if _, held := plans[p]; !held {
		return
	}
	for _, unpin := range p.unpins {
		unpin()
	}
	p.stages, p.unpins = nil, nil
	delete(plans, p)
	close(p.released)
}
