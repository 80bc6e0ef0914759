package engine

import "github.com/rondo-hpc/rondo/transport"

// Once a plan has run, both ends of each of its long messages know that the other
// expects it. Where the sender would only offer it and wait to be told where it goes, it
// now stays silent, and the receiver invites it as soon as the destination is free. That
// saves a trip. Invitations need no credit: each stands for a posted receive.

// invites reports whether a message of op's moves by invitation. Both ends agree.
func (p *peer) invites(op *Operation, length int) bool {
	return op.rerun && length > p.limits.Eager && p.lender == nil
}

// invite starts a receive step.
func (e *Engine) invite(t *transfer) {
	p := t.peer
	p.awaited++
	e.engage(p)
	t.invited = true
	e.signal(p, control{header: messageHeader(inviteFrame, t.key, t.signature, 0), notice: e.open(t)})
}

// awaitInvitation starts a send step.
func (e *Engine) awaitInvitation(t *transfer) {
	p := t.peer
	p.awaited++
	e.engage(p)
	early := p.invitations.find(t.key)
	if early == nil || !e.agree(t, early.signature, early.length) {
		p.uninvited.add(t)
		return
	}
	p.invitations.remove(early)
	e.handles.add(t)
	e.move(t, early.notice)
	e.freeTransfer(early)
}

func (e *Engine) onInvite(p *peer, h transport.Header, body []byte) {
	n, ok := noticeOf(body)
	if !ok {
		e.malformed(p, "invite")
		return
	}
	if t := p.uninvited.find(keyOf(h)); t != nil && e.agree(t, signatureOf(h), n.size) {
		p.uninvited.remove(t)
		e.handles.add(t)
		e.move(t, n)
		return
	}
	e.keep(p, &p.invitations, h, n.size).notice = n
}
