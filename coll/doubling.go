package coll

import "math/bits"

// A partial is a running result on its way to dst. It cannot be added to while it is being sent, so it moves between
// two places in scratch, and into dst with the last addition.
type partial struct{ at, dst region }

// add combines a member's message with p, in a round that may also be sending p.
func (g *group) add(p *partial, from int, sending, last bool) {
	next := p.dst
	if sending && (!last || p.at == p.dst) {
		if next = scratch(0, p.dst.n); p.at == next {
			next = scratch(1, p.dst.n)
		}
	}
	g.recvReduce(from, next, p.at)
	p.at = next
}

// doublingAllreduce swaps partial results with members ever further away. Members beyond a power of two first hand
// their data to the next member, which keeps the order, and get the result back from it.
func (g *group) doublingAllreduce(dst, src region) {
	core := 1 << (bits.Len(uint(g.size)) - 1)
	pairs := g.size - core
	paired := g.me < 2*pairs
	if paired && g.me%2 == 0 {
		g.send(g.me+1, src)
		g.endRound()
		g.recv(g.me+1, dst)
		g.endRound()
		return
	}
	p, seat := partial{src, dst}, g.me-pairs
	if paired {
		seat = g.me / 2
		g.recvReduce(g.me-1, scratch(0, src.n), src)
		g.endRound()
		p.at = scratch(0, src.n)
	}
	for d := 1; d < core; d *= 2 {
		peer := seat ^ d
		peer += min(peer+1, pairs)
		g.send(peer, p.at)
		g.add(&p, peer, true, 2*d == core)
		g.endRound()
	}
	if paired {
		g.send(g.me-1, p.at)
	}
	g.copy(dst, p.at)
	g.endRound()
}

// doublingScan leaves in dst the reduction of src over the members from first to this one.
func (g *group) doublingScan(first int, dst, src region) {
	p := partial{src, dst}
	for d := 1; g.me+d < g.size || g.me-d >= first; d *= 2 {
		sending := g.me+d < g.size
		if sending {
			g.send(g.me+d, p.at)
		}
		if g.me-d >= first {
			g.add(&p, g.me-d, sending, g.me-2*d < first)
			g.endRound()
		}
	}
	g.copy(dst, p.at)
	g.endRound()
}

func allreduceByDoubling(g group, s *Shape) {
	dst, src := s.vectors()
	for w := range g.windows(src.n, g.whole(segmentBytes)) {
		g.doublingAllreduce(dst.in(w), src.in(w))
	}
}

func scanByDoubling(g group, s *Shape) {
	dst, src := s.vectors()
	for w := range g.windows(src.n, g.whole(segmentBytes)) {
		g.doublingScan(0, dst.in(w), src.in(w))
	}
}

// exscanByDoubling shifts the data up by one rank and scans the ranks that got some.
func exscanByDoubling(g group, s *Shape) {
	dst, src := s.vectors()
	for w := range g.windows(src.n, g.whole(segmentBytes)) {
		g.passOn(src.in(w))
		if g.me == 0 {
			continue
		}
		shifted := dst.in(w)
		if g.me+1 < g.size && (dst == src || g.me > 1) {
			shifted = scratch(0, w.n)
		}
		g.recv(g.me-1, shifted)
		g.endRound()
		g.doublingScan(1, dst.in(w), shifted)
	}
}
