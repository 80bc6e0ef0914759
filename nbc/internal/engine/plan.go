package engine

import (
	"iter"
	"slices"

	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/transport"
)

// Plan is a list of collectives that keep their buffers from run to run. The zero Plan
// is empty.
type Plan struct {
	stages  []stage
	op      *Operation // runs it every time
	started bool
}

type stage struct {
	program *Program
	buffers []Buffer // by slot
	// addresses has, for each transfer step, the last that its two ends told each other.
	addresses []uint64
}

// position identifies a step within its schedule.
type position uint32

func positionOf(step schedule.Step) position { return position(len(step)) }

// Record adds a collective to p, on the buffers of op, and takes op back. The signature
// must differ from that of any call outside p.
func (e *Engine) Record(p *Plan, op *Operation, program *Program) {
	p.stages = append(p.stages, stage{program, slices.Clone(op.buffers), make([]uint64, len(program.steps)/schedule.SendLen+1)})
	e.Discard(op)
	if p.op == nil {
		p.op = e.NewOperation()
	}
	p.op.enter(p.stages)
}

// Operation returns the one that runs p, or nil if p is empty.
func (p *Plan) Operation() *Operation { return p.op }

// Running reports whether p has been started, and has not finished since.
func (p *Plan) Running() bool { return p.op != nil && p.op.running }

// Buffers yields those of all p's collectives.
func (p *Plan) Buffers() iter.Seq[Buffer] {
	return func(yield func(Buffer) bool) {
		for _, s := range p.stages {
			for _, b := range s.buffers[1:] {
				if !yield(b) {
					return
				}
			}
		}
	}
}

// Uses reports whether a part of buf is among p's buffers.
func (p *Plan) Uses(buf []byte) bool {
	return slices.ContainsFunc(p.stages, func(s stage) bool { return overlapsAny(s.buffers, buf) })
}

// StartPlan runs p's collectives one after another. They take their places in the
// group's order now. p is neither empty nor running.
func (e *Engine) StartPlan(p *Plan, g *Group) {
	op := p.op
	if len(p.stages) > 1 {
		op.enter(p.stages)
	}
	op.rerun, p.started = p.started, true
	e.Start(op, g, op.stage.program)
}

// Release empties p, which is not running.
func (e *Engine) Release(p *Plan) {
	if op := p.op; op != nil && op.err == nil {
		op.stage, op.later, op.rerun, op.buffers = nil, nil, false, newBuffers()
		e.Discard(op)
	}
	for _, s := range p.stages {
		clear(s.buffers) // spare transfers still point at them
	}
	*p = Plan{}
}

// enter puts op at the first of some stages.
func (op *Operation) enter(stages []stage) {
	op.stage, op.buffers, op.later = &stages[0], stages[0].buffers, nil
	if len(stages) > 1 {
		op.later = stages[1:]
	}
}

func (e *Engine) nextStage(op *Operation) {
	if e.tracer != nil {
		e.tracer.Finished(op)
		defer e.tracer.Started(op)
	}
	op.enter(op.later)
	op.program.Users--
	op.program, op.round, op.born = op.stage.program, 0, e.probeRounds
	op.program.Users++
	op.seq++
	e.load(op)
	e.ready = append(e.ready, op)
}

// A token travels with its address relative to the last one of the same step in the same
// plan, and without an address that comes to zero. So a plan tells each address once.

// abbreviate returns a token of t's as it is to travel.
func (t *transfer) abbreviate(token transport.Token) transport.Token {
	if last := t.lastAddress(); last != nil {
		token.A, *last = token.A^*last, token.A
	}
	return token
}

// expand undoes the peer's abbreviate.
func (t *transfer) expand(token transport.Token) transport.Token {
	if last := t.lastAddress(); last != nil {
		*last ^= token.A
		token.A = *last
	}
	return token
}

func (t *transfer) lastAddress() *uint64 {
	if t.op.stage == nil {
		return nil
	}
	return &t.op.stage.addresses[t.step/schedule.SendLen] // no transfer step is shorter
}
