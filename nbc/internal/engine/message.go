package engine

import "math"

// messageSeq stands in for the sequence number of Isend and Irecv, which match
// in the order that they arrive.
const messageSeq = math.MaxUint64

// SendInline sends src, if the link can take it at once as one frame. No
// operation is needed then. Otherwise nothing has happened, and the message takes
// its place in the order when StartSend is called.
func (e *Engine) SendInline(g *Group, d *Description, src []byte, to int, tag uint32) bool {
	m := &g.members[to]
	if !e.sendNow(m.peer, key{messageSeq, m.route | uint64(tag)}, d.Signature, src) {
		return false
	}
	g.Sent[m.peer.transport] += uint64(len(src))
	e.started()
	return true
}

// StartSend sends op's one buffer. The program only describes its elements.
func (e *Engine) StartSend(op *Operation, g *Group, program *Program, to int, tag uint32) {
	e.beginMessage(op, g, program, false)
	m := &g.members[to]
	e.send(op, m.peer, key{messageSeq, m.route | uint64(tag)}, program.Signature, place{&op.buffers[1], 0}, len(op.buffers[1].Bytes))
	e.endMessage(op)
}

// StartReceive receives into op's one buffer.
func (e *Engine) StartReceive(op *Operation, g *Group, program *Program, from int, tag uint32) {
	e.beginMessage(op, g, program, true)
	e.inbound++
	t := e.newTransfer(op, place{&op.buffers[1], 0}, len(op.buffers[1].Bytes))
	t.peer, t.key = g.members[from].peer, key{messageSeq, uint64(g.id)<<32 | uint64(tag)}
	t.signature = program.Signature
	e.post(t)
	e.endMessage(op)
}

func (e *Engine) beginMessage(op *Operation, g *Group, program *Program, inbound bool) {
	op.seq, op.message, op.inbound, op.pending = messageSeq, true, inbound, 1
	e.begin(op, g, program)
}

func (e *Engine) endMessage(op *Operation) {
	if op.pending--; op.pending == 0 {
		e.finish(op, nil)
	}
	e.started()
}
