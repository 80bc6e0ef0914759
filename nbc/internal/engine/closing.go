package engine

import (
	"errors"
	"slices"
)

// Closing has four stages, and the caller turns the engine throughout.
//
//  1. Close refuses new work. Then wait until Settled.
//  2. Sync. Then wait until Settled again: every message has reached its peer.
//  3. Once all ranks have got this far, compare their Balances.
//  4. DropUnmatched, and wait until Finished.

// Close closes every group.
func (e *Engine) Close() {
	for _, g := range e.groups {
		g.closed = true
	}
}

// Settled reports whether everything but Irecv has finished.
func (e *Engine) Settled() bool { return e.running == e.inbound && e.unsynced == 0 }

// Finished reports whether every operation has.
func (e *Engine) Finished() bool { return e.running == 0 }

// Sync asks each peer that we sent to for word that it has read everything.
func (e *Engine) Sync() {
	for i := range e.peers {
		if p := &e.peers[i]; p.used {
			p.syncing = true
			p.awaited++
			e.unsynced++
			e.engage(p)
			e.signal(p, control{header: header(syncFrame, 0, 0)})
		}
	}
	e.flush()
}

func (e *Engine) onSynced(p *peer) {
	if !p.syncing {
		e.malformed(p, "synced")
		return
	}
	p.syncing = false
	p.awaited--
	e.unsynced--
}

// Balance is a digest of every collective called. The ranks' balances sum to zero
// if the members of each group, closed ones included, made the same calls.
func (e *Engine) Balance() uint64 {
	sum := e.retiredSum
	for _, g := range e.groups {
		sum += g.weight * g.digest
	}
	return sum
}

// Pasts returns what the groups remember of their calls.
func (e *Engine) Pasts() []Past {
	pasts := make([]Past, 0, len(e.groups))
	for _, g := range e.groups {
		if g.members != nil { // else this rank asked to be left out
			pasts = append(pasts, g.past())
		}
	}
	return pasts
}

// DropUnmatched ends every Irecv that has no message, and faults on a message
// that has no receive.
func (e *Engine) DropUnmatched() {
	for i := range e.peers {
		p := &e.peers[i]
		p.posted.each(func(t *transfer) { e.drop(t, errUnmatched) })
		p.early.each(func(t *transfer) {
			if t.seq == messageSeq {
				e.faultWith(Mismatch, nil, p, "rank %d sent %s with tag %d, which rank %d never received",
					p.rank, e.elements(t.signature, t.length), t.tag(), e.rank)
			} else {
				e.faultWith(Mismatch, nil, p, "rank %d sent %d bytes in collective number %d, which rank %d never received",
					p.rank, t.length, t.seq+1, e.rank)
			}
		})
	}
}

var errUnmatched = errors.New("the job closed before a message came")

// drop ends an Irecv that nothing will match. The job goes on.
func (e *Engine) drop(t *transfer, cause error) {
	op, p := t.op, t.peer
	p.posted.remove(t)
	p.awaited--
	e.freeTransfer(t)
	e.finish(op, e.dropped(&Fault{Kind: Closed, Op: op, Peers: []int{p.rank}, Err: cause}))
}

// forgetDropped lets go of the operations that drop has ended, which are never reused.
func (e *Engine) forgetDropped() {
	e.operations = slices.DeleteFunc(e.operations, func(op *Operation) bool { return op.err != nil })
}
