package coll

import "github.com/rondo-hpc/rondo/nbc/schedule"

// pairwiseReduceScatter reduces a window of this member's block of everybody's src into the same window of dst. Each
// round it sends to one member and hears from another, so every byte is read once, from where the caller left it.
func (g *group) pairwiseReduceScatter(dst region, src *blocks, w window) {
	dst = dst.in(w)
	acc := src.block(g.me).in(w)
	// Members are heard downwards from this one, and then downwards from the last. To keep the order, those above
	// this one are reduced apart.
	above := scratch(0, dst.n)
	for d := 1; d < g.size; d++ {
		g.send(g.ahead(d), src.block(g.ahead(d)).in(w))
		switch from := g.ahead(-d); {
		case from < g.me || g.commutative || g.me == g.size-2:
			g.recvReduce(from, dst, acc)
			acc = dst
		case from == g.size-1:
			g.recv(from, above)
		default:
			g.b.RecvReduce(g.rank(from), 0, above.at, above.at, above.n, schedule.IncomingFirst)
		}
		g.endRound()
	}
	if !g.commutative && g.me < g.size-2 {
		g.reduce(dst, acc, above)
	} else {
		g.copy(dst, acc)
	}
	g.endRound()
}

func reduceScatterByPairwise(g group, s *Shape) {
	dst, src := s.shares()
	for w := range g.windows(src.longest(), g.whole(segmentBytes)) {
		g.pairwiseReduceScatter(dst, &src, w)
	}
}

// allreduceByPairwise is the pairwise reduce-scatter and the linear allgather.
func allreduceByPairwise(g group, s *Shape) {
	dst, src := s.vectors()
	block := g.whole(segmentBytes)
	for w := range g.windows(src.n, uint64(g.size)*block) {
		all, parts := g.split(dst.in(w)), g.split(src.in(w))
		own := all.block(g.me)
		g.pairwiseReduceScatter(own, &parts, window{0, block})
		g.linearAllgather(&all, own)
	}
}
