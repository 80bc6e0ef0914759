package coll

// neighborByLinear serves all five neighbourhood operations in one round.
//
// In a graph, the k-th edge to a rank meets that rank's k-th edge from this one. In a grid, what leaves in one
// direction arrives from the opposite one, which matters where both neighbours are the same rank: the direction
// is the tag.
func neighborByLinear(g group, s *Shape) {
	dst := s.perPeer(0, s.RecvCounts)
	first := s.after(len(s.Sources))
	src := s.perPeer(first, s.SendCounts)
	outgoing := func(edge int) region {
		if s.Op == NeighborAllgather || s.Op == NeighborAllgatherv {
			return s.single(first, s.SendCounts)
		}
		return src.block(edge)
	}
	tag := func(direction int) uint32 {
		if s.Cartesian {
			return uint32(direction)
		}
		return 0
	}
	for edge, to := range s.Dests {
		if to != NoRank && to != s.Rank {
			out := outgoing(edge)
			g.b.Send(to, tag(edge), out.at, out.n)
		}
	}
	for edge, from := range s.Sources {
		if from != NoRank && from != s.Rank {
			in := dst.block(edge)
			g.b.Recv(from, tag(edge^1), in.at, in.n)
		}
	}
	for in, out := range s.Loops {
		g.copy(dst.block(in), outgoing(out))
	}
}

// Loops yields the edges from this rank to itself, as indices into Sources and Dests. Their blocks are copied, so no
// message would reveal that their lengths differ.
func (s *Shape) Loops(yield func(source, dest int) bool) {
	dest := -1
	for source, from := range s.Sources {
		if from != s.Rank {
			continue
		}
		if s.Cartesian {
			dest = source ^ 1
		} else {
			for dest++; dest < len(s.Dests) && s.Dests[dest] != s.Rank; {
				dest++
			}
		}
		if dest >= len(s.Dests) || !yield(source, dest) {
			return
		}
	}
}
