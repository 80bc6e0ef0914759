package engine

import (
	"slices"
	"sync/atomic"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// Operation is one run of a collective, of a list of them, or of a single
// message. One that succeeds is reused under a new generation.
type Operation struct {
	generation uint32 // read without the caller's lock
	running    bool
	message    bool // an Isend or Irecv
	inbound    bool // an Irecv
	rerun      bool // of a plan, on every rank
	roundOpen  bool // the round before next has yet to be counted
	pending    int  // unfinished steps of this round
	round      int
	born       uint // the probe round

	group    *Group
	seq      uint64
	program  *Program
	next     int // the position of the next step to start
	buffers  []Buffer
	stage    *stage // nil unless op is a plan's
	later    []stage
	nextIdle *Operation

	err      error
	watchers []watcher
	done     chan struct{}
}

type watcher struct {
	finished chan<- int
	index    int
}

// Generation identifies the current use of op. Any goroutine may call it: once
// it has changed, that use has succeeded.
func (op *Operation) Generation() uint32 { return atomic.LoadUint32(&op.generation) }

// Running reports whether op has neither succeeded nor failed.
func (op *Operation) Running() bool { return op.running }

// Err returns why op failed, or nil.
func (op *Operation) Err() error { return op.err }

// Description returns the call that op is running.
func (op *Operation) Description() *Description { return op.program.Description }

// Round returns the number of rounds that op has finished.
func (op *Operation) Round() int { return op.round }

// Watch has index sent on finished, which must have room, when op finishes.
func (op *Operation) Watch(finished chan<- int, index int) {
	op.watchers = append(op.watchers, watcher{finished, index})
}

// Unwatch undoes Watch.
func (op *Operation) Unwatch(finished chan<- int) {
	op.watchers = slices.DeleteFunc(op.watchers, func(w watcher) bool { return w.finished == finished })
}

// Done returns a channel that is closed when op, which is running, finishes.
func (op *Operation) Done() <-chan struct{} {
	if op.done == nil {
		op.done = make(chan struct{})
	}
	return op.done
}

// Failed returns an operation that has ended with err.
func Failed(err error) *Operation { return &Operation{err: err} }

// NewOperation returns an operation to start, with no buffers yet.
func (e *Engine) NewOperation() *Operation {
	op := e.idle
	if op == nil {
		return e.addOperation()
	}
	e.idle = op.nextIdle
	return op
}

//go:noinline
func (e *Engine) addOperation() *Operation {
	op := &Operation{buffers: newBuffers()}
	e.operations = append(e.operations, op)
	return op
}

// newBuffers has the scratch slot, and room for a pair.
func newBuffers() []Buffer { return make([]Buffer, 1, 3) }

// Add gives op its next buffer.
func (op *Operation) Add(bytes []byte, block, stride int) {
	op.buffers = append(op.buffers, Buffer{})
	b := &op.buffers[len(op.buffers)-1]
	b.Bytes, b.Block, b.Stride = bytes, block, stride
}

// SetPair gives op two contiguous buffers.
func (op *Operation) SetPair(first, second []byte) {
	op.buffers = op.buffers[:3]
	op.buffers[1].Bytes, op.buffers[2].Bytes = first, second
}

// Buffers returns those that op was given.
func (op *Operation) Buffers() []Buffer { return op.buffers[1:] }

// dropBuffers lets go of the caller's memory.
func (op *Operation) dropBuffers() {
	for i := 1; i < len(op.buffers); i++ {
		op.buffers[i].Bytes, op.buffers[i].Block = nil, 0
	}
	op.buffers = op.buffers[:1]
}

// Discard takes back an operation that is not running.
func (e *Engine) Discard(op *Operation) {
	op.dropBuffers()
	op.nextIdle, e.idle = e.idle, op
}

// Start runs a collective on op's buffers, which are as long as its schedule needs.
func (e *Engine) Start(op *Operation, g *Group, program *Program) {
	op.seq, op.message, op.inbound = g.next, false, false
	g.record(program.Description)
	for i := range op.later {
		g.record(op.later[i].program.Description)
	}
	e.begin(op, g, program)
	e.traceStart(op)
	e.load(op)
	e.advance(op)
	e.started()
}

func (e *Engine) begin(op *Operation, g *Group, program *Program) {
	op.running, op.group, op.program, op.round, op.born = true, g, program, 0, e.probeRounds
	program.Users++
	g.running++
	e.running++
}

func (e *Engine) traceStart(op *Operation) {
	if e.tracer != nil {
		e.tracer.Started(op)
	}
}

// started ends a call that may have sent frames. A program that only ever starts
// operations that finish at once still has to hear from its peers now and then.
func (e *Engine) started() {
	if len(e.ready) > 0 {
		e.advanceReady()
	}
	e.flush()
	if e.calls++; e.calls%sweepEvery == 0 {
		e.sweepingTurn()
	}
}

// finish ends op. It is reused only if it succeeded, so that a handle with an old
// generation always means success.
func (e *Engine) finish(op *Operation, err error) {
	if e.tracer != nil {
		e.tracer.Finished(op)
	}
	op.running = false
	op.program.Users--
	e.running--
	if op.inbound {
		e.inbound--
	}
	if op.group.running--; op.group.closed {
		e.retireIfDone(op.group)
	}
	if err == nil {
		if op.stage == nil {
			e.Discard(op)
		}
		memory.Publish(&op.generation, op.generation+1)
	} else {
		op.err, op.buffers, op.stage, op.later = err, nil, nil, nil
	}
	if len(op.watchers) > 0 {
		for _, w := range op.watchers {
			w.finished <- w.index
		}
		clear(op.watchers)
		op.watchers = op.watchers[:0]
	}
	if op.done != nil {
		close(op.done)
		op.done = nil
	}
}

// Using returns an operation whose running call has a part of buf among its buffers,
// or nil.
func (e *Engine) Using(buf []byte) *Operation {
	for _, op := range e.operations {
		if op.running && overlapsAny(op.buffers, buf) {
			return op
		}
	}
	return nil
}

func overlapsAny(buffers []Buffer, buf []byte) bool {
	return slices.ContainsFunc(buffers, func(b Buffer) bool { return memory.Overlap(b.Bytes, buf) })
}
