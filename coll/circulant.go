package coll

import "math/bits"

// The circulant patterns take ceil(log2 P) rounds and move P-1 blocks per member, for any P. In the allgather
// (Bruck's), a member holds a run of blocks that starts with its own and about doubles each round. The
// reduce-scatter is the same in reverse. Blocks stay where they belong, so nothing is rotated; a run that passes the
// last block travels as two messages.

// ceilLog2 returns the number of doublings that reach n from 1.
func ceilLog2(n int) int { return bits.Len(uint(n - 1)) }

// halved returns the group's size halved so many times, rounding up.
func (g *group) halved(times int) int { return (g.size-1)>>times + 1 }

// circulantAllgather fills all from each member's own block. The member complete, unless it is NoRank, has every
// block already and is sent none.
func (g *group) circulantAllgather(all *blocks, own region, complete int) {
	place := all.block(g.me)
	for level := ceilLog2(g.size); level > 0; level-- {
		held, want := g.halved(level), g.halved(level-1)
		if to := g.ahead(-held); to != complete && held == 1 {
			g.send(to, own)
		} else if to != complete {
			spans, n := around(g.me, want-held, g.size)
			for _, s := range spans[:n] {
				g.send(to, all.span(s))
			}
		}
		if from := g.ahead(held); g.me != complete {
			spans, n := around(from, want-held, g.size)
			for _, s := range spans[:n] {
				g.recv(from, all.span(s))
			}
		}
		g.copy(place, own)
		own = place
		g.endRound()
	}
	g.copy(place, own)
	g.endRound()
}

// circulantReduceScatter reduces this member's block of everybody's src into own, with partial results in work,
// which may be src. The operator must be commutative.
func (g *group) circulantReduceScatter(own region, work, src *blocks) {
	if g.size == 1 {
		g.copy(own, src.block(0))
		g.endRound()
	}
	for level := range ceilLog2(g.size) {
		held, keep := g.halved(level), g.halved(level+1)
		to, from := g.ahead(keep), g.ahead(-keep)
		spans, n := around(to, held-keep, g.size)
		for _, s := range spans[:n] {
			g.send(to, src.span(s))
		}
		spans, n = around(g.me, held-keep, g.size)
		for _, s := range spans[:n] {
			into := own
			if keep > 1 {
				into = work.span(s)
			}
			g.recvReduce(from, into, src.span(s))
		}
		if held%2 == 1 { // the middle block is neither sent nor added to
			middle := g.ahead(keep - 1)
			g.copy(work.block(middle), src.block(middle))
		}
		g.endRound()
		src = work
	}
}

// scatterAllgather broadcasts buf without any member sending it more than about twice.
func (g *group) scatterAllgather(root int, buf region) {
	all := g.split(buf)
	own := all.block(g.me)
	g.treeScatter(g.tree(root, binomial), own, &all)
	g.circulantAllgather(&all, own, root)
}

// rabenseifnerAllreduce is a reduce-scatter and an allgather.
func (g *group) rabenseifnerAllreduce(dst, src region) {
	all, parts := g.split(dst), g.split(src)
	own := all.block(g.me)
	g.circulantReduceScatter(own, &all, &parts)
	g.circulantAllgather(&all, own, NoRank)
}

// rabenseifnerReduce is a reduce-scatter and a gather, which leave the result in the root's work.
func (g *group) rabenseifnerReduce(root int, work, src region) {
	all, parts := g.split(work), g.split(src)
	own := all.block(g.me)
	g.circulantReduceScatter(own, &all, &parts)
	g.treeGather(g.tree(root, binomial), &all, own)
}

// stretch returns how much of a vector to split at a time: a segment for each member, as far as scratch allows.
func (g *group) stretch() uint64 { return g.whole(min(uint64(g.size)*segmentBytes, ScratchLimit)) }

func allgatherByBruck(g group, s *Shape) {
	dst, own := s.gathering()
	if !dst.separate {
		g.circulantAllgather(&dst, own, NoRank)
		return
	}
	packed := dst.inScratch(0)
	g.circulantAllgather(&packed, own, NoRank)
	for i := range g.size {
		if i == g.me {
			g.copy(dst.block(i), own)
		} else {
			g.copy(dst.block(i), packed.block(i))
		}
	}
}

func reduceScatterByHalving(g group, s *Shape) {
	dst, src := s.shares()
	mine := src.start(g.me)
	for w := range g.windows(src.start(g.size), g.whole(ScratchLimit)) {
		parts := src.in(w)
		work := parts.inScratch(0)
		own := dst.in(window{max(w.offset, mine) - mine, parts.block(g.me).n})
		g.circulantReduceScatter(own, &work, &parts)
	}
}

func bcastByScatterAllgather(g group, s *Shape) { g.scatterAllgather(s.Root, s.single(0, nil)) }

func allreduceByRabenseifner(g group, s *Shape) {
	dst, src := s.vectors()
	for w := range g.windows(src.n, g.stretch()) {
		g.rabenseifnerAllreduce(dst.in(w), src.in(w))
	}
}

func reduceByRabenseifner(g group, s *Shape) {
	dst, src := s.vectors()
	for w := range g.windows(src.n, g.stretch()) {
		g.rabenseifnerReduce(s.Root, s.accumulator(dst, w), src.in(w))
	}
}
