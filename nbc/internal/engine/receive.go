package engine

import (
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport"
)

// receive reads up to a burst from p. Unless told to read all, it stops once
// nothing awaits p: what follows belongs to a later call, which can take it from
// the link without a copy.
func (e *Engine) receive(p *peer, all bool) (moved bool) {
	for p.placements > 0 {
		handle, ok := p.placer.Placed()
		if !ok {
			break
		}
		t := e.handles.find(handle, p)
		p.placements--
		e.forget(t)
		e.complete(t)
		moved = true
	}
	for budget := burst; budget > 0 && (all || p.awaited > 0) && e.Fault == nil; moved = true {
		h, body, ok := p.link.Peek()
		if !ok {
			break
		}
		if t := p.posted.find(keyOf(h)); t != nil && t.length == len(body) && p.isWhole(h, t.signature, t.length) {
			p.posted.remove(t)
			p.awaited--
			e.repay(p, p.chargeWhole(len(body)))
			e.deliver(t, body)
			e.complete(t)
		} else {
			e.onFrame(p, h, body)
		}
		p.link.Release()
		budget -= frameCost + len(body)
	}
	if all && p.hasOutput() {
		e.engage(p)
	}
	return moved
}

// isWhole reports whether a frame is the usual kind: a whole message of a signature
// and length, which leaves its sender some credit.
func (p *peer) isWhole(h transport.Header, signature uint32, length int) bool {
	return h.C == uint64(signature)<<32|uint64(length)<<8|uint64(eagerFrame) && p.allowed > messageCost+length
}

func (e *Engine) onFrame(p *peer, h transport.Header, body []byte) {
	switch kindOf(h) {
	case eagerFrame:
		e.onEager(p, h, body)
	case moreFrame:
		e.onMore(p, body)
	case offerFrame:
		e.onOffer(p, h, body)
	case acceptFrame:
		e.onAccept(p, high(h.B), body)
	case inviteFrame:
		e.onInvite(p, h, body)
	case dataFrame:
		e.onData(p, low(h.B), body)
	case takenFrame:
		e.onTaken(p, high(h.B))
	case creditFrame:
		e.onCredit(p, h.A)
	case askFrame:
		e.onAsk(p, keyOf(h))
	case describeFrame:
		e.onDescribe(p, h, body)
	case finishedFrame:
		e.onFinished(p, h)
	case syncFrame:
		e.signal(p, control{header: header(syncedFrame, 0, 0)})
	case syncedFrame:
		e.onSynced(p)
	default:
		e.malformed(p, "unknown")
	}
}

// post starts a receive step.
func (e *Engine) post(t *transfer) {
	p := t.peer
	if p.invites(t.op, t.length) {
		e.invite(t)
		return
	}
	if p.early.count > 0 {
		if early := p.early.find(t.key); early != nil && e.agree(t, early.signature, early.length) {
			e.adopt(t, early)
			return
		}
	}
	if p.prefetcher != nil && p.posted.count == 0 {
		p.prefetcher.Prefetch()
	}
	p.posted.add(t)
	p.awaited++
	e.engage(p)
	if p.allowed <= 0 {
		e.ask(t)
	}
}

// match takes the receive that an arriving message is for, or returns nil. It
// settles the message's credit.
func (e *Engine) match(p *peer, h transport.Header, length, cost int) *transfer {
	t := p.posted.find(keyOf(h))
	if t != nil && e.agree(t, signatureOf(h), length) {
		p.posted.remove(t)
	} else {
		t = nil
	}
	if !wasAsked(h) {
		e.charge(p, cost)
		if t != nil {
			e.repay(p, cost)
		}
	}
	return t
}

// keep remembers, in one of p's tables, a message or invitation whose step has not begun.
func (e *Engine) keep(p *peer, in *table, h transport.Header, length int) *transfer {
	t := e.newTransfer(nil, place{}, length)
	t.peer, t.key, t.asked = p, keyOf(h), wasAsked(h)
	t.signature = signatureOf(h)
	e.extend(t)
	in.add(t)
	return t
}

// adopt hands an early message to its receive.
func (e *Engine) adopt(t, early *transfer) {
	p := t.peer
	p.early.remove(early)
	if !early.asked {
		e.repay(p, early.cost())
	}
	p.awaited++
	if early.offer {
		e.answer(t, early.notice)
	} else {
		if p.filling == early {
			p.filling = t
		}
		e.fill(t, early.held[:early.done])
	}
	e.freeTransfer(early)
	if p.awaited > 0 {
		e.engage(p)
	}
}

func (e *Engine) onEager(p *peer, h transport.Header, body []byte) {
	length := lengthOf(h)
	if length > p.limits.Eager || len(body) > length || p.filling != nil {
		e.malformed(p, "eager")
		return
	}
	t := e.match(p, h, length, messageCost+length)
	if t == nil {
		t = e.keep(p, &p.early, h, length)
		if length > 0 {
			t.held = e.buffers.get(length)
		}
	}
	e.fill(t, body)
}

func (e *Engine) onMore(p *peer, body []byte) {
	if t := p.filling; t == nil || len(body) > t.length-t.done {
		e.malformed(p, "more")
		return
	}
	e.fill(p.filling, body)
}

// fill gives t, an eager message's receive or its early stand-in, more bytes.
func (e *Engine) fill(t *transfer, data []byte) {
	p := t.peer
	if t.op == nil {
		t.done += copy(t.held[t.done:], data)
	} else {
		e.deliver(t, data)
	}
	if t.done < t.length {
		p.filling = t
		return
	}
	if p.filling == t {
		p.filling = nil
	}
	if t.op != nil {
		p.awaited--
		e.complete(t)
	}
}

func (e *Engine) onOffer(p *peer, h transport.Header, body []byte) {
	n, ok := noticeOf(body)
	if !ok || n.hasToken && p.lender == nil {
		e.malformed(p, "offer")
		return
	}
	if t := e.match(p, h, n.size, messageCost); t != nil {
		e.answer(t, n)
		return
	}
	t := e.keep(p, &p.early, h, n.size)
	t.offer, t.notice = true, n
}

// answer starts receiving an offered message.
func (e *Engine) answer(t *transfer, n notice) {
	if e.extend(t).notice = n; !n.hasToken {
		e.accept(t)
		return
	}
	t.token = t.expand(n.token)
	t.peer.awaited--
	t.state = pulling
	e.chores.push(t)
}

// accept asks for the rest of an offered message.
func (e *Engine) accept(t *transfer) {
	e.signal(t.peer, control{header: header(acceptFrame, 0, pair(t.remote, 0)), notice: e.open(t)})
}

// open gets ready for the rest of a long message: straight into its destination if the
// link can do that, and otherwise in frames.
func (e *Engine) open(t *transfer) notice {
	p := t.peer
	e.handles.add(t)
	t.state = accepted
	n := notice{size: t.length - t.done, remote: t.handle}
	if p.placer != nil && t.done == 0 && t.local.buffer == nil && !t.data.strided() {
		if token, ok := p.placer.Advertise(t.handle, t.data.bytes(0, t.length)); ok {
			n.token, n.hasToken, t.state = t.abbreviate(token), true, advertised
			p.placements++
		}
	}
	return n
}

func (e *Engine) onData(p *peer, handle uint32, body []byte) {
	t := e.handles.find(handle, p)
	if t == nil || t.state != accepted && t.state != advertised || len(body) > t.length-t.done {
		e.malformed(p, "data")
		return
	}
	if t.state == advertised {
		p.placer.Withdraw(t.handle)
		p.placements--
		t.state = accepted
	}
	if e.deliver(t, body); t.done == t.length {
		e.forget(t)
		e.complete(t)
	}
}

// deliver stores or reduces the next bytes of a message.
func (e *Engine) deliver(t *transfer, data []byte) {
	if t.local.buffer != nil {
		e.reduceIncoming(t, data)
		return
	}
	if t.data.strided() || t.op.program.Uncached {
		t.data.write(t.done, data, t.op.program.Uncached)
	} else {
		memory.Copy(t.data.bytes(t.done, len(data)), data)
	}
	t.done += len(data)
}
