package engine

import "math"

// Ranks that disagree are caught in three ways. Every message carries its call's
// signature. A stalled operation describes its call to the ranks that it awaits,
// which catches calls that send each other nothing. Closing compares the rest.

// agree reports whether a message is what receive t expects, or an invitation what send
// t does. A plan's first run has compared the lengths, so only a signature fails the latter.
func (e *Engine) agree(t *transfer, signature uint32, length int) bool {
	if signature == t.signature && length == t.length {
		return true
	}
	e.disagree(t, signature, length)
	return false
}

func (e *Engine) disagree(t *transfer, signature uint32, length int) {
	op, p := t.op, t.peer
	switch {
	case op.message:
		e.faultWith(Mismatch, op, p, "rank %d sent %s with tag %d, but rank %d expects %s",
			p.rank, e.elements(signature, length), t.tag(), e.rank, e.elements(t.signature, t.length))
	case signature == t.signature:
		e.faultWith(Mismatch, op, p, "in %s, rank %d sent %d bytes, but rank %d expects %d",
			op.program.Text, p.rank, length, e.rank, t.length)
	case op.program.Types != nil && signature-op.program.Signature <= math.MaxUint16:
		e.faultWith(Mismatch, op, p, "in %s, rank %d sent %s, but rank %d expects %s", op.program.Text,
			p.rank, e.elements(signature-op.program.Signature, length), e.rank, e.elements(t.signature-op.program.Signature, t.length))
	default:
		e.describe(op, p) // only the peer knows what its signature stands for
	}
}
