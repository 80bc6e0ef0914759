package coll

// ringAllgather passes every block round the circle.
func (g *group) ringAllgather(all *blocks, own region) {
	place := all.block(g.me)
	pass := own
	for d := 1; d < g.size; d++ {
		g.send(g.ahead(1), pass)
		pass = all.block(g.ahead(-d))
		g.recv(g.ahead(-1), pass)
		g.copy(place, own)
		own = place
		g.endRound()
	}
	g.copy(place, own)
	g.endRound()
}

// ringReduceScatter passes every block round the circle to its owner, each member adding its part on the way. It
// returns where this member's block ends up. The operator must be commutative.
func (g *group) ringReduceScatter(work, src *blocks) region {
	pass := src.block(g.ahead(-1))
	for d := 2; d <= g.size; d++ {
		g.send(g.ahead(1), pass)
		pass = work.block(g.ahead(-d))
		g.recvReduce(g.ahead(-1), pass, src.block(g.ahead(-d)))
		g.endRound()
	}
	return pass
}

func allgatherByRing(g group, s *Shape) {
	all, own := s.gathering()
	g.ringAllgather(&all, own)
}

func allreduceByRing(g group, s *Shape) {
	dst, src := s.vectors()
	for w := range g.windows(src.n, uint64(g.size)*g.whole(segmentBytes)) {
		all, parts := g.split(dst.in(w)), g.split(src.in(w))
		g.ringAllgather(&all, g.ringReduceScatter(&all, &parts))
	}
}
