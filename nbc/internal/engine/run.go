package engine

import "github.com/rondo-hpc/rondo/nbc/schedule"

// load points op at the start of its program.
func (e *Engine) load(op *Operation) {
	s := op.program.Schedule
	op.step = s.First()
	if n := s.ScratchLen(); n > 0 {
		op.buffers[schedule.Scratch].Bytes = e.buffers.get(int(n))
	}
}

// advance starts rounds of op, which has no unfinished step, until one has to
// wait or op ends. It reads each step from the schedule's own bytes.
func (e *Engine) advance(op *Operation) {
	step := op.step
	if step == nil {
		e.endStage(op)
		return
	}
	if op.roundOpen {
		e.endRound(op)
	}
	op.pending = 1 // held while starting steps, so that none of them readies op
	for ; ; step = step.Next() {
		switch step.Kind() {
		case schedule.Send:
			to, src := &op.group.members[step.Peer()], step.Src()
			signature := op.program.Signature + op.program.types(step.Peer()).Sent
			e.send(op, to.peer, key{op.seq, to.route | uint64(step.Tag())}, signature, op.at(src), int(step.Len()))
		case schedule.Recv:
			e.post(e.newReceive(op, step))
		case schedule.RecvReduce:
			t := e.newReceive(op, step)
			t.local, t.order = op.at(step.Src()), step.Order()
			e.post(t)
		case schedule.Copy:
			e.startCopy(op, op.at(step.Dst()), op.at(step.Src()), int(step.Len()))
		case schedule.Reduce:
			e.startReduce(op, step)
		case schedule.EndRound:
			if op.pending > 1 || e.fault != nil {
				op.pending--
				op.step, op.roundOpen = step.Next(), true
				return
			}
			e.endRound(op)
		default:
			op.step, op.pending = nil, 0
			if op.program.Scale != nil && op.program.ResultLen > 0 {
				e.startScale(op)
				return
			}
			e.endStage(op)
			return
		}
	}
}

func (op *Operation) at(o schedule.Operand) place { return place{&op.buffers[o.Slot], int(o.Offset)} }

func (e *Engine) newReceive(op *Operation, step schedule.Step) *transfer {
	g := op.group
	t := e.newTransfer(op, op.at(step.Dst()), int(step.Len()))
	t.peer, t.key = g.members[step.Peer()].peer, key{op.seq, uint64(g.id)<<32 | uint64(step.Tag())}
	t.signature = op.program.Signature + op.program.types(step.Peer()).Received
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
	if scratch := &op.buffers[schedule.Scratch]; scratch.Bytes != nil {
		e.buffers.put(scratch.Bytes)
		scratch.Bytes = nil
	}
	if len(op.later) == 0 {
		op.later = nil
		e.finish(op, nil)
		return
	}
	e.nextStage(op)
}

func (e *Engine) nextStage(op *Operation) {
	if e.tracer != nil {
		e.tracer.Finished(op)
		defer e.tracer.Started(op)
	}
	next := op.later[0]
	op.program.Users--
	next.Program.Users++
	op.program, op.later, op.round = next.Program, op.later[1:], 0
	op.seq++
	clear(op.buffers)
	op.buffers = append(op.buffers[:1], next.Buffers...)
	e.load(op)
	e.ready = append(e.ready, op)
}

// complete retires a finished step.
func (e *Engine) complete(t *transfer) {
	op := t.op
	e.freeTransfer(t)
	if op.pending--; op.pending == 0 {
		e.ready = append(e.ready, op)
	}
}
