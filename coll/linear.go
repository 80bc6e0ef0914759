package coll

// In the linear patterns every member sends straight to every member that needs its data, all in one round. They take
// the most messages and the least waiting.

// linearAllgather sends own to every member.
func (g *group) linearAllgather(all *blocks, own region) {
	for d := 1; d < g.size; d++ {
		g.send(g.ahead(d), own)
	}
	for d := 1; d < g.size; d++ {
		g.recv(g.ahead(-d), all.block(g.ahead(-d)))
	}
	g.copy(all.block(g.me), own)
	g.endRound()
}

// A fold reduces one vector from each of the first count members. It starts with the member first, works down to
// member 0, and then up.
type fold struct {
	count, first int
	dst, own     region
	dstBusy      bool // the open round sends from dst
}

// member returns whose vector is the k-th to be taken.
func (f *fold) member(k int) int {
	if k <= f.first {
		return f.first - k
	}
	return k
}

// fold receives the vectors in the open round, and then reduces them.
func (g *group) fold(f fold) {
	// The k-th vector arrives in the k-th place in scratch, unless it is the only one to arrive.
	place := func(k int) region {
		if k == f.count-1 && !f.dstBusy && (k == 0 || k == 1 && g.me < f.count) {
			return f.dst
		}
		return scratch(k, f.own.n)
	}
	vector := func(k int) region {
		if f.member(k) == g.me {
			return f.own
		}
		return place(k)
	}
	acc, taken := vector(0), 1
	switch {
	case f.count > 1 && (f.member(0) == g.me || f.member(1) == g.me):
		acc, taken = place(1), 2
		g.recvReduce(f.member(0)+f.member(1)-g.me, acc, f.own)
	case f.member(0) != g.me:
		g.recv(f.member(0), acc)
	default: // nothing to wait for
		g.copy(f.dst, acc)
		g.endRound()
		return
	}
	for k := taken; k < f.count; k++ {
		if f.member(k) != g.me {
			g.recv(f.member(k), place(k))
		}
	}
	g.endRound()
	for k := taken; k < f.count; k++ {
		into := acc
		if k == f.count-1 {
			into = f.dst
		}
		if k <= f.first {
			g.reduce(into, vector(k), acc)
		} else {
			g.reduce(into, acc, vector(k))
		}
		g.endRound()
		acc = into
	}
	g.copy(f.dst, acc)
	g.endRound()
}

// foldBytes returns the longest vector of which scratch holds one from every member.
func (g *group) foldBytes() uint64 { return g.whole(min(segmentBytes, ScratchLimit/uint64(g.size))) }

// linearReduceScatter reduces a window of this member's block of everybody's src into the same window of dst.
func (g *group) linearReduceScatter(dst region, src *blocks, w window) {
	for d := 1; d < g.size; d++ {
		g.send(g.ahead(d), src.block(g.ahead(d)).in(w))
	}
	g.fold(fold{count: g.size, first: g.me, dst: dst.in(w), own: src.block(g.me).in(w)})
}

func allgatherByLinear(g group, s *Shape) {
	all, own := s.gathering()
	g.linearAllgather(&all, own)
}

func reduceScatterByLinear(g group, s *Shape) {
	dst, src := s.shares()
	for w := range g.windows(src.longest(), g.foldBytes()) {
		g.linearReduceScatter(dst, &src, w)
	}
}

// allreduceByLinear has every rank fold in the same order, to get the same bits.
func allreduceByLinear(g group, s *Shape) {
	dst, src := s.vectors()
	for w := range g.windows(src.n, g.foldBytes()) {
		for d := 1; d < g.size; d++ {
			g.send(g.ahead(d), src.in(w))
		}
		g.fold(fold{count: g.size, dst: dst.in(w), own: src.in(w), dstBusy: dst == src})
	}
}

// allreduceByTwoRounds is the linear reduce-scatter and the linear allgather.
func allreduceByTwoRounds(g group, s *Shape) {
	dst, src := s.vectors()
	block := g.foldBytes()
	for w := range g.windows(src.n, uint64(g.size)*block) {
		all, parts := g.split(dst.in(w)), g.split(src.in(w))
		own := all.block(g.me)
		g.linearReduceScatter(own, &parts, window{0, block})
		g.linearAllgather(&all, own)
	}
}

// scanByLinear serves exscan too.
func scanByLinear(g group, s *Shape) {
	dst, src := s.vectors()
	count := g.me
	if s.Op == Scan {
		count++
	}
	for w := range g.windows(src.n, g.foldBytes()) {
		for to := g.me + 1; to < g.size; to++ {
			g.send(to, src.in(w))
		}
		if count > 0 {
			g.fold(fold{count: count, first: count - 1, dst: dst.in(w), own: src.in(w), dstBusy: dst == src && g.me+1 < g.size})
		}
	}
}
