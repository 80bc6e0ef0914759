package coll

// The chains are pipelines: a rank passes one link on in the round in which it receives the next.

// linkBytes is the length of a pipeline's messages. The last rank starts a link later for each rank before it.
const linkBytes = 128 << 10

func bcastByChain(g group, s *Shape) {
	buf := s.single(0, nil)
	for w := range g.windows(buf.n, g.whole(linkBytes)) {
		if g.me != s.Root {
			g.recv(g.ahead(-1), buf.in(w))
			g.endRound()
		}
		if next := g.ahead(1); next != s.Root {
			g.send(next, buf.in(w))
		}
	}
}

// passOn sends r to the next member, if there is one.
func (g *group) passOn(r region) {
	if g.me+1 < g.size {
		g.send(g.me+1, r)
	}
}

func scanByChain(g group, s *Shape) {
	dst, src := s.vectors()
	for w := range g.windows(src.n, g.whole(linkBytes)) {
		if g.me == 0 {
			g.passOn(src.in(w))
			g.copy(dst.in(w), src.in(w))
			continue
		}
		g.recvReduce(g.me-1, dst.in(w), src.in(w))
		g.endRound()
		g.passOn(dst.in(w))
	}
}

func exscanByChain(g group, s *Shape) {
	dst, src := s.vectors()
	link := g.whole(linkBytes)
	for w := range g.windows(src.n, link) {
		switch g.me {
		case 0:
			g.passOn(src.in(w))
		case g.size - 1:
			g.recv(g.me-1, dst.in(w))
		default:
			before, through := dst.in(w), scratch(0, w.n)
			if dst == src {
				before = scratch(1, min(link, src.n)).in(window{0, w.n})
			}
			g.recv(g.me-1, before)
			g.endRound()
			g.reduce(through, before, src.in(w))
			g.endRound()
			g.copy(dst.in(w), before)
			g.endRound()
			g.passOn(through)
		}
	}
}
