package engine

import "github.com/rondo-hpc/rondo/nbc/schedule"

// key is what a message matches on, within one peer.
type key struct {
	seq   uint64
	route uint64 // the receiver's ID for the group, above the tag
}

func (k key) group() uint32 { return uint32(k.route >> 32) }
func (k key) tag() uint32   { return uint32(k.route) }

// state is what a transfer that has a handle, or is a chore, is waiting for.
type state uint8

const (
	unannounced state = iota
	offered           // a send awaits accept or taken
	accepted          // a receive awaits data frames
	advertised        // a receive awaits a placement, or else data frames
	placing           // a send awaits its placement
	pulling           // a receive reads the sender's buffer
	copying
	reducing
	scaling
)

// transfer is an unfinished step, or a message, ask or invitation that came before its step.
type transfer struct {
	key
	op   *Operation // nil if it came early
	peer *peer

	data   place // what a send reads, or any other step writes
	local  place // a reduction's left or local operand, or a copy's source
	length int
	done   int

	chain      *transfer // in a table, or among the spare transfers
	prev, next *transfer // in a queue

	order     schedule.Order
	state     state
	asked     bool // exempt from credit
	invited   bool // a receive that went first
	step      position
	handle    uint32
	signature uint32

	*extra // nil for most
}

// extra is what only a long or early message, or a local reduction, needs.
type extra struct {
	right  place  // a reduction's right operand
	held   []byte // an early message, or the start of a split element
	offer  bool
	notice // the peer's, but a send that lends keeps its own token here
	spare  *extra
}

func (e *Engine) newTransfer(op *Operation, data place, length int) *transfer {
	t := e.spare
	if t == nil {
		t = new(transfer)
	}
	e.spare = t.chain
	t.op, t.data, t.length, t.chain = op, data, length, nil
	if op != nil {
		op.pending++
	}
	return t
}

func (e *Engine) extend(t *transfer) *extra {
	if t.extra == nil {
		if t.extra = e.spareExtra; t.extra == nil {
			t.extra = new(extra)
		}
		e.spareExtra = t.spare
	}
	return t.extra
}

func (e *Engine) freeExtra(t *transfer) {
	if t.held != nil {
		e.buffers.put(t.held)
	}
	*t.extra = extra{spare: e.spareExtra}
	e.spareExtra, t.extra = t.extra, nil
}

func (e *Engine) freeTransfer(t *transfer) {
	if t.extra != nil {
		e.freeExtra(t)
	}
	e.recycle(t)
}

func (e *Engine) recycle(t *transfer) {
	t.local.buffer, t.done, t.state, t.asked, t.invited = nil, 0, unannounced, false, false
	t.chain, e.spare = e.spare, t
}

// handles numbers the transfers that frames and placements refer to.
type handles struct {
	transfers []*transfer
	free      []uint32
}

func (h *handles) add(t *transfer) {
	if last := len(h.free) - 1; last >= 0 {
		t.handle, h.free = h.free[last], h.free[:last]
		h.transfers[t.handle] = t
		return
	}
	t.handle = uint32(len(h.transfers))
	h.transfers = append(h.transfers, t)
}

// find returns p's transfer with a handle that came from outside, or nil.
func (h *handles) find(handle uint32, p *peer) *transfer {
	if uint64(handle) < uint64(len(h.transfers)) {
		if t := h.transfers[handle]; t != nil && t.peer == p {
			return t
		}
	}
	return nil
}

func (h *handles) remove(t *transfer) {
	h.transfers[t.handle] = nil
	h.free = append(h.free, t.handle)
}

func (h *handles) each(visit func(*transfer)) {
	for _, t := range h.transfers {
		if t != nil {
			visit(t)
		}
	}
}
