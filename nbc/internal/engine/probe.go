package engine

import (
	"fmt"

	"github.com/rondo-hpc/rondo/transport"
)

// describe tells p which call op is, for p to compare with its own.
func (e *Engine) describe(op *Operation, p *peer) {
	g := op.group
	for _, m := range g.members {
		if m.peer == p {
			h := messageHeader(describeFrame, key{op.seq, m.route | uint64(g.id)}, op.program.Signature, 0)
			e.signal(p, control{header: h, text: op.program.Text})
			return
		}
	}
}

// longestProbeGap is in calls of Probe.
const longestProbeGap = 8

// target is where probes go. Only the oldest operation that awaits it is described.
type target struct {
	peer    *peer
	group   *Group
	message bool
}

// Probe describes stalled operations to the ranks that they await. It is called
// at a steady, slow pace; an operation counts as stalled from the second call that
// sees it, and is then described less and less often.
func (e *Engine) Probe() {
	if e.Fault != nil {
		return
	}
	e.probeRounds++
	oldest := e.stalled
	e.eachUnanswered(func(t *transfer) {
		at := target{t.peer, t.op.group, t.op.message}
		if op := oldest[at]; op == nil || t.op.seq < op.seq || t.op.seq == op.seq && t.op.born < op.born {
			oldest[at] = t.op
		}
	})
	e.eachUnanswered(func(t *transfer) { // rather than the map, whose order is random
		at := target{t.peer, t.op.group, t.op.message}
		if oldest[at] != t.op {
			return
		}
		delete(oldest, at)
		age := e.probeRounds - t.op.born
		if (age == 2 || age == 4 || age%longestProbeGap == 0) && len(t.peer.controls) == 0 {
			e.describe(t.op, t.peer)
		}
	})
	e.flush()
}

// eachUnanswered visits the transfers that the peer has not yet taken up, as far as is known.
func (e *Engine) eachUnanswered(visit func(*transfer)) {
	for _, p := range e.engaged {
		p.posted.each(visit)
		p.blocked.each(visit)
		p.uninvited.each(visit)
	}
	e.handles.each(func(t *transfer) {
		if t.state == offered || t.invited {
			visit(t)
		}
	})
}

// onDescribe compares a stalled call of p's with our own.
func (e *Engine) onDescribe(p *peer, h transport.Header, text []byte) {
	seq, g := h.A, e.groups[high(h.B)]
	closed := g == nil || g.closed
	e.refuseUnreceivable(p)
	switch {
	case seq == messageSeq:
		if closed {
			e.declineMessages(p, g, low(h.B))
		}
		return
	case g == nil:
	case seq >= g.next:
		if closed {
			e.faultWith(Closed, nil, p, "rank %d waits in %s, which rank %d never called before it closed", p.rank, text, e.rank)
		}
		return
	default:
		op := e.runningCall(g, seq)
		ours := g.past().Call(seq)
		if op != nil && op.seq == seq {
			ours = op.program.Description
		}
		if ours != nil && ours.Signature != signatureOf(h) {
			e.faultWith(Mismatch, op, p, "%s", difference(seq, p.rank, string(text), e.rank, ours.Text))
			return
		}
		if op != nil {
			return
		}
		closed = false
	}
	e.signal(p, control{header: finishedHeader(seq, low(h.B), closed, everyTag)})
}

// difference words the disagreement of two ranks about one call.
func difference(seq uint64, a int, callOfA string, b int, callOfB string) string {
	if a > b {
		a, callOfA, b, callOfB = b, callOfB, a, callOfA
	}
	return fmt.Sprintf("rank %d called %s, but rank %d called %s, as collective number %d", a, callOfA, b, callOfB, seq+1)
}

func (e *Engine) runningCall(g *Group, seq uint64) *Operation {
	for _, op := range e.operations {
		if op.running && op.group == g && !op.message && seq-op.seq <= uint64(len(op.later)) {
			return op
		}
	}
	return nil
}

// declineMessages tells p which of its receives on a closed group will get nothing.
func (e *Engine) declineMessages(p *peer, g *Group, theirID uint32) {
	holdsMessage := func(q *queue) (found bool) {
		q.each(func(t *transfer) { found = found || t.op.message && t.op.group == g })
		return found
	}
	switch {
	case holdsMessage(&p.outbox): // it would be overtaken, so wait for the next probe
	case holdsMessage(&p.blocked):
		p.asks.each(func(ask *transfer) { // these would have let a blocked send through
			if ask.seq == messageSeq && ask.group() == theirID {
				e.signal(p, control{header: finishedHeader(messageSeq, theirID, true, ask.tag())})
			}
		})
	default:
		e.signal(p, control{header: finishedHeader(messageSeq, theirID, true, everyTag)})
	}
}

// refuseUnreceivable fails the job if p is held up by a message that it sent to a
// group that is closed here.
func (e *Engine) refuseUnreceivable(p *peer) {
	p.early.each(func(t *transfer) {
		g := e.groups[t.group()]
		if t.seq == messageSeq && (t.offer || p.allowed <= 0) && (g == nil || g.closed) {
			e.faultWith(Closed, nil, p, "rank %d closed without receiving what rank %d sends with tag %d", e.rank, p.rank, t.tag())
		}
	})
}

// onFinished learns that p will take up nothing more of a call. It comes after
// every frame and placement that p sent for that call.
func (e *Engine) onFinished(p *peer, h transport.Header) {
	e.eachUnanswered(func(t *transfer) {
		op := t.op
		if t.peer != p || t.seq != h.A || op.group.id != high(h.B) || low(h.B) != everyTag && low(h.B) != t.tag() {
			return
		}
		switch {
		case op.inbound:
			e.drop(t, fmt.Errorf("rank %d closed without sending with tag %d", p.rank, t.tag()))
		case op.message:
		case lengthOf(h) != 0 && p.early.find(t.key) == nil: // else its message came, and disagreed
			e.faultWith(Closed, op, p, "rank %d waits in %s for rank %d, which has closed", e.rank, op.program.Text, p.rank)
		default:
			e.faultWith(Mismatch, op, p, "rank %d waits in %s for a transfer that rank %d finished its own call without",
				e.rank, op.program.Text, p.rank)
		}
	})
	e.forgetDropped()
}
