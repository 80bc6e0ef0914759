package engine

import "github.com/rondo-hpc/rondo/transport"

// burst is how many bytes move to or from one peer before the engine turns to
// something else. Reading and writing by turns lets shared memory answer in the
// cache lines that it has just read.
const burst = 16 << 10

// frameCost makes short frames count towards a burst.
const frameCost = 128

// leadFrames is how many of a message's frames are of its link's Lead length.
const leadFrames = 8

// send starts a send step.
func (e *Engine) send(op *Operation, p *peer, k key, signature uint32, src place, length int, step position, about transport.Loan) {
	if p.owed >= p.window/4 {
		e.grant(p) // a little early, as it can share a packet with the message
	}
	var token transport.Token
	lent := false
	if !src.strided() {
		data := src.bytes(0, length)
		if length > transport.MinBody && p.lender != nil {
			token, lent = p.lender.Lend(data, about)
		}
		if !lent && p.sendNow(k, signature, data) {
			return
		}
	}
	t := e.newTransfer(op, src, length)
	t.peer, t.key, t.signature, t.step = p, k, signature, step
	p.used = true
	if p.invites(op, length) {
		e.awaitInvitation(t)
		return
	}
	if lent || length > p.limits.Eager {
		x := e.extend(t)
		if x.offer, x.hasToken = true, lent; lent {
			x.token = t.abbreviate(token)
		}
	}
	e.admit(t)
	e.engage(p)
	if p.outbox.head == t {
		e.transmit(p)
	}
}

// sendNow sends a message as one frame, if nothing stands in its way.
func (p *peer) sendNow(k key, signature uint32, data []byte) bool {
	if len(data) > p.oneFrame || p.credit <= 0 || p.outbox.head != nil || p.asks.count > 0 ||
		!p.link.Send(messageHeader(eagerFrame, k, signature, len(data)), data) {
		return false
	}
	p.credit -= messageCost + len(data)
	p.used = true
	return true
}

// transmit sends up to a burst of what is queued for p.
func (e *Engine) transmit(p *peer) (moved bool) {
	if len(p.controls) > 0 {
		if moved = e.sendControls(p); len(p.controls) > 0 {
			return moved
		}
	}
	for budget := burst; budget > 0; moved = true {
		n, ok := 0, false
		if t := p.outbox.head; t != nil {
			n, ok = e.sendFromOutbox(t)
		} else if t := p.streams.head; t != nil {
			n, ok = e.sendPiece(t, &p.streams, header(dataFrame, 0, uint64(t.remote)))
		}
		if !ok {
			break
		}
		budget -= frameCost + n
	}
	return moved
}

func (e *Engine) sendFromOutbox(t *transfer) (int, bool) {
	p, signature := t.peer, t.signature
	var flag frameKind
	if t.asked {
		flag = askedFlag
	}
	switch {
	case t.extra != nil:
		return 0, e.sendOffer(t, messageHeader(offerFrame|flag, t.key, signature, 0))
	case t.done == 0:
		return e.sendPiece(t, &p.outbox, messageHeader(eagerFrame|flag, t.key, signature, t.length))
	default:
		return e.sendPiece(t, &p.outbox, header(moreFrame, 0, 0))
	}
}

// sendPiece sends the next frame's worth of t, which is at the head of q.
func (e *Engine) sendPiece(t *transfer, q *queue, h transport.Header) (int, bool) {
	limits := &t.peer.limits
	n := min(t.length-t.done, limits.Body)
	if t.done < leadFrames*limits.Lead {
		n = min(n, limits.Lead)
	}
	if !t.peer.link.Send(h, e.read(t.data, t.done, n)) {
		return 0, false
	}
	if t.done += n; t.done == t.length {
		q.remove(t)
		e.complete(t)
	}
	return n, true
}

func (e *Engine) sendOffer(t *transfer, h transport.Header) bool {
	p := t.peer
	e.handles.add(t)
	ours := notice{t.length, t.handle, t.hasToken, t.token}
	e.small = ours.appendTo(e.small[:0])
	if !p.link.Send(h, e.small) {
		e.handles.remove(t)
		return false
	}
	p.outbox.remove(t)
	t.state = offered
	p.awaited++
	return true
}

func (e *Engine) onAccept(p *peer, handle uint32, body []byte) {
	t := e.handles.find(handle, p)
	n, ok := noticeOf(body)
	if t == nil || t.state != offered || !ok || n.size > t.length {
		e.malformed(p, "accept")
		return
	}
	e.move(t, n)
}

// move sends the end of a long message, as much as its receiver's notice asks for. The
// transfer has a handle, and is awaited.
func (e *Engine) move(t *transfer, n notice) {
	p := t.peer
	e.extend(t).remote, t.done = n.remote, t.length-n.size
	if n.hasToken {
		n.token = t.expand(n.token)
	}
	if n.hasToken && p.placer != nil && t.done == 0 && !t.data.strided() &&
		p.placer.Place(t.handle, n.token, t.data.bytes(0, t.length)) {
		t.state = placing
		p.placements++
		return
	}
	e.forget(t)
	p.streams.push(t)
}

func (e *Engine) onTaken(p *peer, handle uint32) {
	t := e.handles.find(handle, p)
	if t == nil || t.state != offered || !t.hasToken {
		e.malformed(p, "taken")
		return
	}
	e.forget(t)
	e.complete(t)
}

// forget ends the part of t's life in which the peer refers to it by handle.
func (e *Engine) forget(t *transfer) {
	e.handles.remove(t)
	t.peer.awaited--
}
