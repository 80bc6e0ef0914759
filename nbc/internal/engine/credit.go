package engine

// Credit bounds the memory that early messages take. A send uses some, and the
// receiver grants it again once the message has met its receive.
//
// A receiver knows when its peer has none left, and that no credited message is
// then on its way. From that moment it asks for each receive that it has posted,
// and an ask lets one message through regardless. So a flood of early messages
// never stops an operation whose receives are posted.

// messageCost is charged on top of the bytes that an early message keeps.
const messageCost = 256

// admit moves a send to the outbox if credit or an ask allows, and otherwise
// blocks it.
func (e *Engine) admit(t *transfer) {
	p := t.peer
	if ask := p.asks.find(t.key); ask != nil {
		p.asks.remove(ask)
		e.freeTransfer(ask)
		t.asked = true
	} else if p.credit <= 0 {
		p.blocked.push(t)
		p.waiting.add(t)
		p.awaited++
		return
	} else {
		p.credit -= t.cost()
	}
	p.outbox.push(t)
}

func (t *transfer) cost() int {
	if t.extra != nil && t.offer {
		return messageCost
	}
	return messageCost + t.length
}

func (p *peer) unblock(t *transfer) {
	p.blocked.remove(t)
	p.waiting.remove(t)
	p.awaited--
	p.outbox.push(t)
}

func (e *Engine) onCredit(p *peer, amount uint64) {
	if amount > uint64(p.window-p.credit) {
		e.malformed(p, "credit")
		return
	}
	p.credit += int(amount)
	for p.credit > 0 && p.blocked.head != nil {
		p.credit -= p.blocked.head.cost()
		p.unblock(p.blocked.head)
	}
}

func (e *Engine) onAsk(p *peer, k key) {
	if t := p.waiting.find(k); t != nil {
		t.asked = true
		p.unblock(t)
		return
	}
	ask := e.newTransfer(nil, place{}, 0)
	ask.key = k
	p.asks.add(ask)
}

// charge accounts for a message that has arrived. It keeps its credit until repay.
func (e *Engine) charge(p *peer, cost int) {
	if p.allowed <= 0 {
		e.malformed(p, "uncredited")
		return
	}
	if p.allowed -= cost; p.allowed <= 0 {
		p.posted.each(e.ask)
	}
}

// chargeWhole is charge for a message that isWhole. It returns the cost.
func (p *peer) chargeWhole(length int) int {
	p.allowed -= messageCost + length
	p.flowing = true
	return messageCost + length
}

func (e *Engine) repay(p *peer, cost int) {
	if p.owed += cost; p.owed >= p.window/2 {
		e.grant(p)
	}
}

func (e *Engine) grant(p *peer) {
	e.signal(p, control{header: header(creditFrame, uint64(p.owed), 0)})
	p.allowed += p.owed
	p.owed = 0
}

func (e *Engine) ask(t *transfer) {
	if !t.asked {
		t.asked = true
		e.signal(t.peer, control{header: header(askFrame, t.seq, t.route)})
	}
}
