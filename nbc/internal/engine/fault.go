package engine

import (
	"fmt"
	"slices"
)

// FaultKind classifies what stopped an engine.
type FaultKind uint8

// The kinds of fault.
const (
	Mismatch FaultKind = iota // ranks disagree
	Closed                    // a rank closed without making a call that another awaits
	LinkLost                  // a peer is unreachable, or broke the protocol
	Broken                    // a transport or an operator failed here
	Stopped                   // Stop was called
)

// Fault is why an engine has stopped.
type Fault struct {
	Kind  FaultKind
	Op    *Operation // the operation that met it, if any
	Peers []int      // the other ranks involved
	Err   error
}

func (e *Engine) setFault(f *Fault) {
	if e.Fault == nil {
		e.Fault = f
	}
}

func (e *Engine) faultWith(kind FaultKind, op *Operation, p *peer, format string, args ...any) {
	e.setFault(&Fault{Kind: kind, Op: op, Peers: []int{p.rank}, Err: fmt.Errorf(format, args...)})
}

func (e *Engine) malformed(p *peer, what string) {
	e.faultWith(LinkLost, nil, p, "it sent a malformed %s frame", what)
}

// Stop takes every buffer back from the transports, and then ends each running
// operation with the error that errorOf gives it.
func (e *Engine) Stop(errorOf func(*Operation) error) {
	e.setFault(&Fault{Kind: Stopped})
	for _, t := range e.transports {
		t.Revoke()
	}
	for _, op := range e.operations {
		if op.running {
			e.finish(op, errorOf(op))
		}
	}
	e.transports, e.peers, e.engaged, e.ready, e.operations, e.idle = nil, nil, nil, nil, nil, nil
	e.active = nil
	e.chores, e.spare, e.handles, e.buffers, e.bounce = queue{}, nil, handles{}, bufferPool{}, nil
}

// Awaited returns the ranks that op has unfinished transfers with.
func (e *Engine) Awaited(op *Operation) []int {
	var ranks []int
	note := func(t *transfer) {
		if t.op == op {
			ranks = append(ranks, t.peer.rank)
		}
	}
	for i := range e.peers {
		p := &e.peers[i]
		p.posted.each(note)
		p.blocked.each(note)
		p.uninvited.each(note)
		p.outbox.each(note)
		p.streams.each(note)
		if p.filling != nil {
			note(p.filling)
		}
	}
	e.handles.each(note)
	slices.Sort(ranks)
	return slices.Compact(ranks)
}
