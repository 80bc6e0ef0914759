package coll

// alltoallByBruck sends ceil(log2 P) messages, at the price of forwarding each block up to that many times. A block
// that is d ranks from its destination waits in place d, and moves on in the rounds of d's set bits.
func alltoallByBruck(g group, s *Shape) {
	dst, src := s.exchanging()
	held := dst.inScratch(0)
	total := held.start(g.size)
	g.copy(dst.block(g.me), src.block(g.me))
	g.copy(held.span(span{1, g.size - g.me}), src.span(span{g.me + 1, g.size}))
	g.copy(held.span(span{g.size - g.me, g.size}), src.span(span{0, g.me}))
	g.endRound()

	for bit := 1; bit < g.size; bit *= 2 {
		// moving visits the runs of blocks with this bit, and their windows of a message. It returns its length.
		moving := func(visit func(run region, w window)) (n uint64) {
			for lo := bit; lo < g.size; lo += 2 * bit {
				run := held.span(span{lo, min(lo+bit, g.size)})
				visit(run, window{n, run.n})
				n += run.n
			}
			return n
		}
		messages := scratch(1, total)
		out, in := messages, messages.in(window{total - total/2, total})
		n := moving(func(run region, w window) { g.copy(out.in(w), run) })
		g.endRound()
		g.send(g.ahead(bit), out.in(window{0, n}))
		g.recv(g.ahead(-bit), in.in(window{0, n}))
		g.endRound()
		moving(func(run region, w window) { g.copy(run, in.in(w)) })
		g.endRound()
	}
	for d := 1; d < g.size; d++ {
		g.copy(dst.block(g.ahead(-d)), held.block(d))
	}
}
