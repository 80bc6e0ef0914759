package coll

// An all-to-all is a round-robin tournament: at each turn the ranks pair off and swap blocks, piece by piece. All
// ranks take the swaps in that one order, so none can deadlock however it groups them into rounds. That lets a rank
// that works in place take only as many as fit in scratch, whatever the others do.
type tournament struct {
	group
	dst, src blocks
	piece    uint64
	// closed ends each block with a short piece, even an empty one, so that ranks that disagree on a block's length
	// disagree on a message's.
	closed bool
}

func newTournament(g group, s *Shape) tournament {
	t := tournament{group: g, piece: g.whole(segmentBytes), closed: s.Op.Varying()}
	t.dst, t.src = s.exchanging()
	return t
}

// turns returns the number of turns. In a group of odd size, each member sits one out.
func (t *tournament) turns() int { return (t.size - 1) | 1 }

// opponent returns whom this member meets at a turn: itself if nobody.
func (t *tournament) opponent(turn int) int {
	n := t.turns()
	if t.me == n { // the last of an even group meets whoever would sit out
		return (turn + turn%2*n) / 2
	}
	peer := turn - t.me
	if peer < 0 {
		peer += n
	}
	if peer == t.me && n < t.size {
		return n
	}
	return peer
}

// more reports whether another piece of a block follows the one at offset.
func (t *tournament) more(block region, offset uint64) bool {
	left := block.n - offset
	return left > t.piece || left == t.piece && t.closed
}

// post starts sending a block to a peer, or receiving one.
func (t *tournament) post(peer int, v *blocks, sending bool) {
	block := v.block(peer)
	for offset := uint64(0); ; offset += t.piece {
		if piece := block.in(window{offset, t.piece}); sending {
			t.send(peer, piece)
		} else {
			t.recv(peer, piece)
		}
		if !t.more(block, offset) {
			return
		}
	}
}

// alltoallByLinear takes all turns in one round, so their order is free: no two ranks start with the same peer.
func alltoallByLinear(g group, s *Shape) {
	t := newTournament(g, s)
	if s.InPlace {
		t.swapInPlace(span{0, t.turns()})
		return
	}
	for d := 1; d < t.size; d++ {
		t.post(t.ahead(d), &t.src, true)
	}
	for d := 1; d < t.size; d++ {
		t.post(t.ahead(-d), &t.dst, false)
	}
	t.copy(t.dst.block(t.me), t.src.block(t.me))
}

// alltoallByPairwise takes one turn in each round.
func alltoallByPairwise(g group, s *Shape) {
	t := newTournament(g, s)
	for turn := range t.turns() {
		if s.InPlace {
			t.swapInPlace(span{turn, turn + 1})
			continue
		}
		t.endRound()
		if peer := t.opponent(turn); peer != t.me {
			t.post(peer, &t.src, true)
			t.post(peer, &t.dst, false)
		}
	}
	t.copy(t.dst.block(t.me), t.src.block(t.me))
}

// A swap is the exchange of one piece.
type swap struct {
	turn   int
	offset uint64
}

// swapInPlace saves a batch of pieces in scratch, swaps them, and so on.
func (t *tournament) swapInPlace(turns span) {
	for next := (swap{turn: turns.lo}); next.turn < turns.hi; {
		t.batch(next, turns.hi, func(_ int, piece, saved region) { t.copy(saved, piece) })
		t.endRound()
		t.batch(next, turns.hi, func(peer int, _, saved region) { t.send(peer, saved) })
		next = t.batch(next, turns.hi, func(peer int, piece, _ region) { t.recv(peer, piece) })
		t.endRound()
	}
}

// batch visits as many swaps as scratch holds, from s on and before the turn end, and returns the next.
func (t *tournament) batch(s swap, end int, visit func(peer int, piece, saved region)) swap {
	for used := uint64(0); s.turn < end; {
		peer := t.opponent(s.turn)
		if peer == t.me {
			s.turn++
			continue
		}
		block := t.dst.block(peer)
		piece := block.in(window{s.offset, t.piece})
		if used > 0 && used+piece.n > ScratchLimit {
			break
		}
		visit(peer, piece, scratch(0, used+piece.n).in(window{used, piece.n}))
		used += piece.n
		if t.more(block, s.offset) {
			s.offset += t.piece
		} else {
			s = swap{turn: s.turn + 1}
		}
	}
	return s
}
