package engine

import (
	"math"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport"
)

// messageSeq stands in for the sequence number of Isend and Irecv, which match
// in the order that they arrive.
const messageSeq = math.MaxUint64

// SendInline sends src, if the link can take it at once as one frame. No
// operation is needed then. Otherwise nothing has happened, and the message takes
// its place in the order when StartSend is called.
func (e *Engine) SendInline(g *Group, d *Description, src []byte, to int, tag uint32) bool {
	m := &g.members[to]
	if !m.peer.sendNow(key{messageSeq, m.route | uint64(tag)}, d.Signature, src) {
		return false
	}
	g.Sent[m.peer.transport] += uint64(len(src))
	e.started()
	return true
}

// lag is how many receives pile up before ReceiveInline looks for their messages. Reading
// right behind a sender would take each cache line from it as it writes, and the further
// apart the CPUs are, the longer the lag has to be. It is kept in eighths above its least.
type lag uint8

const leastLag, mostLag = 12, 36

func (l lag) receives() int { return leastLag + int(l/8) }

// after returns the lag that follows a look: much longer if that came too soon, and
// otherwise a little shorter.
func (l lag) after(tooSoon bool) lag {
	if tooSoon {
		return lag(min(int(l)+64, 8*(mostLag-leastLag)))
	}
	return max(l, 1) - 1
}

// ReceiveInline receives into dst, if the message is the next frame on its link. No
// operation is needed then.
func (e *Engine) ReceiveInline(g *Group, d *Description, dst []byte, from int, tag uint32) bool {
	p, k := g.members[from].peer, key{messageSeq, pair(g.id, tag)}
	if p.posted.count > 0 {
		if p.posted.count%p.lag.receives() != 0 {
			return false
		}
		moved := e.receive(p, false)
		if p.lag = p.lag.after(p.posted.count > 0); !moved {
			return false
		}
		e.started()
	}
	h, body, ok := p.link.Peek()
	if !ok || keyOf(h) != k || len(body) != len(dst) || !p.isWhole(h, d.Signature, len(dst)) ||
		p.posted.count > 0 || p.early.count > 0 || e.Fault != nil {
		return false
	}
	memory.Copy(dst, body)
	p.link.Release()
	e.repay(p, p.chargeWhole(len(dst)))
	e.started()
	return true
}

// StartSend sends src. The program only describes its elements.
func (e *Engine) StartSend(op *Operation, g *Group, program *Program, src []byte, to int, tag uint32) {
	e.beginMessage(op, g, program, src, false)
	m := &g.members[to]
	g.Sent[m.peer.transport] += uint64(len(src))
	e.send(op, m.peer, key{messageSeq, m.route | uint64(tag)}, program.Signature, place{&op.buffers[1], 0}, len(src), 0, transport.Loan{})
	e.endMessage(op)
}

// StartReceive receives into dst.
func (e *Engine) StartReceive(op *Operation, g *Group, program *Program, dst []byte, from int, tag uint32) {
	e.beginMessage(op, g, program, dst, true)
	e.inbound++
	t := e.newTransfer(op, place{&op.buffers[1], 0}, len(dst))
	t.peer, t.seq, t.route = g.members[from].peer, messageSeq, pair(g.id, tag)
	t.signature = program.Signature
	e.post(t)
	e.endMessage(op)
}

func (e *Engine) beginMessage(op *Operation, g *Group, program *Program, buf []byte, inbound bool) {
	op.buffers = op.buffers[:2]
	op.buffers[1].Bytes = buf
	op.next = ended
	op.seq, op.message, op.inbound, op.pending = messageSeq, true, inbound, 1
	e.begin(op, g, program)
	e.traceStart(op)
}

func (e *Engine) endMessage(op *Operation) {
	if op.pending--; op.pending == 0 {
		e.finish(op, nil)
	}
	e.started()
}
