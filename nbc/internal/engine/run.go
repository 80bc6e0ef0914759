package engine

import (
	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/transport"
)

// load points op at the start of its program.
func (e *Engine) load(op *Operation) {
	op.next = 0
	if n := op.program.scratch; n > 0 {
		op.buffers[schedule.Scratch].Bytes = e.buffers.get(n)
	}
}

// advance starts rounds of op, which has no unfinished step, until one has to
// wait or op ends. It reads each step from the schedule's own bytes.
func (e *Engine) advance(op *Operation) {
	if op.next == ended {
		e.endStage(op)
		return
	}
	if op.roundOpen {
		e.endRound(op)
	}
	op.pending = 1 // held while starting steps, so that none of them readies op
	for at := op.next; ; {
		step := op.program.steps[at:]
		switch step.Kind() {
		case schedule.Send:
			at += schedule.SendLen
			e.startSend(op, step)
		case schedule.Recv:
			at += schedule.RecvLen
			e.post(e.newReceive(op, step))
		case schedule.RecvReduce:
			at += schedule.RecvReduceLen
			t := e.newReceive(op, step)
			t.local, t.order = op.at(step.Src()), step.Order()
			e.post(t)
		case schedule.Copy:
			at += schedule.CopyLen
			e.startCopy(op, step)
		case schedule.Reduce:
			at += schedule.ReduceLen
			e.startReduce(op, step)
		case schedule.EndRound:
			at += schedule.DelimiterLen
			if op.pending > 1 || e.Fault != nil {
				op.pending--
				op.next, op.roundOpen = at, true
				if at == op.program.plainEnd {
					op.next = ended
				}
				return
			}
			e.endRound(op)
		default:
			op.next, op.pending = ended, 0
			if op.program.plainEnd != at {
				e.startScale(op)
			} else {
				e.endStage(op)
			}
			return
		}
	}
}

// ended stands for the position after a schedule's last step.
const ended = -1

func (op *Operation) at(o schedule.Operand) place { return place{&op.buffers[o.Slot], int(o.Offset)} }

func (e *Engine) startSend(op *Operation, step schedule.Step) {
	peer, from, length := step.Peer(), step.Src(), int(step.Len())
	to, src := &op.group.members[peer], op.at(from)
	k, signature := key{op.seq, to.route | uint64(step.Tag())}, op.program.signatureFor(from.Slot, peer)
	op.group.Sent[to.peer.transport] += uint64(length)
	if length <= transport.MinBody && !src.strided() && to.peer.sendNow(k, signature, src.bytes(0, length)) {
		return
	}
	e.send(op, to.peer, k, signature, src, length, positionOf(step), transport.Loan{
		Idle:    op.pending == 1 && step[schedule.SendLen:].Kind() == schedule.EndRound,
		Written: from.Slot == schedule.Scratch || op.program.schedule.Writes(int(from.Slot-schedule.Buffer(0))),
	})
}

func (e *Engine) newReceive(op *Operation, step schedule.Step) *transfer {
	g, peer, into := op.group, step.Peer(), step.Dst()
	t := e.newTransfer(op, op.at(into), int(step.Len()))
	t.peer, t.seq, t.route = g.members[peer].peer, op.seq, pair(g.id, step.Tag())
	t.signature, t.step = op.program.signatureFor(into.Slot, peer), positionOf(step)
	return t
}

func (e *Engine) endRound(op *Operation) {
	if e.tracer != nil {
		e.tracer.RoundEnded(op)
	}
	op.roundOpen = false
	op.round++
}

// endStage finishes op, or moves on to its next stage.
func (e *Engine) endStage(op *Operation) {
	if op.roundOpen {
		e.endRound(op)
	}
	if scratch := &op.buffers[schedule.Scratch]; scratch.Bytes != nil {
		e.buffers.put(scratch.Bytes)
		scratch.Bytes = nil
	}
	if op.later == nil {
		e.finish(op, nil)
		return
	}
	e.nextStage(op)
}

// complete retires a finished step.
func (e *Engine) complete(t *transfer) {
	op := t.op
	if t.extra != nil { // freeTransfer, in the two halves that can be inlined
		e.freeExtra(t)
	}
	e.recycle(t)
	switch op.pending--; {
	case op.pending > 0:
	case op.next == ended && op.later == nil && e.Fault == nil:
		e.endStage(op) // it has nothing more to send, so the frame being read is safe
	default:
		e.ready = append(e.ready, op)
	}
}
