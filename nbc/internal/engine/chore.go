package engine

import (
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// A chore is a step that needs only this rank's CPU. A long one is done a piece
// per turn, so that starting returns at once and peers are not kept waiting.
const (
	piece       = 32 << 10
	fetchPiece  = 1 << 20   // a fetch is a system call
	stagedPiece = 256 << 10 // a fetch that is read again should stay in the cache
)

func (e *Engine) startCopy(op *Operation, step schedule.Step) {
	dst, src, length := op.at(step.Dst()), op.at(step.Src()), int(step.Len())
	if length <= burst && !dst.strided() && !src.strided() {
		memory.Copy(dst.bytes(0, length), src.bytes(0, length))
		return
	}
	t := e.newTransfer(op, dst, length)
	t.local, t.state = src, copying
	e.chores.push(t)
}

func (e *Engine) startReduce(op *Operation, step schedule.Step) {
	dst, a, b, length := op.at(step.Dst()), op.at(step.Src()), op.at(step.Src2()), int(step.Len())
	if length <= burst {
		e.combine(op, dst.bytes(0, length), a.bytes(0, length), b.bytes(0, length))
		return
	}
	t := e.newTransfer(op, dst, length)
	t.local, t.state = a, reducing
	e.extend(t).right = b
	e.chores.push(t)
}

func (e *Engine) startScale(op *Operation) {
	t := e.newTransfer(op, op.at(op.program.Result), op.program.ResultLen)
	t.state = scaling
	e.chores.push(t)
}

// doChore does the next piece of the oldest chore.
func (e *Engine) doChore() {
	t := e.chores.head
	program := t.op.program
	n := min(t.length-t.done, piece)
	if t.state == reducing || t.state == scaling {
		n = max(program.Reducer.whole(n), program.Reducer.Size)
	}
	switch t.state {
	case pulling:
		e.pull(t, n)
		return
	case copying:
		if block := t.local.buffer.Block; 0 < block && block < n {
			n -= n % block
		}
		e.copyBetween(t.data, t.local, t.done, n, program.Uncached)
	case reducing:
		e.combine(t.op, t.data.bytes(t.done, n), t.local.bytes(t.done, n), t.right.bytes(t.done, n))
	default:
		program.Scale(t.data.bytes(t.done, n))
	}
	if t.done += n; t.done == t.length {
		e.chores.remove(t)
		e.complete(t)
	}
}

// pull reads a piece of a lent message. If the link cannot, the rest is asked for
// in frames, which a sender that has revoked its buffer never sends.
func (e *Engine) pull(t *transfer, n int) {
	p, before := t.peer, t.done
	if !e.readLent(t, n) {
		e.chores.remove(t)
		t.done = before
		p.awaited++
		e.engage(p)
		e.accept(t)
	} else if t.done == t.length {
		e.chores.remove(t)
		e.signal(p, control{header: header(takenFrame, 0, pair(t.remote, 0))})
		e.complete(t)
	}
}

func (e *Engine) readLent(t *transfer, n int) bool {
	lender := t.peer.lender
	if data := lender.Borrow(t.token, t.done, n); data != nil {
		e.borrowed = lender
		e.deliver(t, data)
		e.borrowed = nil
		return lender.Return()
	}
	if t.local.buffer == nil && !t.data.strided() {
		n = min(t.length-t.done, fetchPiece)
		t.done += n
		return lender.Fetch(t.token, t.done-n, t.data.bytes(t.done-n, n))
	}
	// Not the bounce buffer, which deliver may need.
	staged := e.buffers.get(min(t.length-t.done, stagedPiece))
	fetched := lender.Fetch(t.token, t.done, staged)
	if fetched {
		e.deliver(t, staged)
	}
	e.buffers.put(staged)
	return fetched
}
