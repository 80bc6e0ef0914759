package coll

import "github.com/rondo-hpc/rondo/nbc/schedule"

// A group is some ranks that run a pattern together, as one of them sees it. Its members are numbered from 0, in the
// order in which their data is laid out and reduced. Its methods emit that member's steps, and end their last round
// unless they say otherwise.
type group struct {
	b           *schedule.Builder
	me, size    int
	ranks       []int // each member's rank; nil if they are the same
	elem        uint64
	commutative bool
}

func (g *group) rank(member int) int {
	if g.ranks == nil {
		return member
	}
	return g.ranks[member]
}

// ahead returns the member d places further round the circle, for d between -size and size.
func (g *group) ahead(d int) int {
	switch m := g.me + d; {
	case m < 0:
		return m + g.size
	case m >= g.size:
		return m - g.size
	default:
		return m
	}
}

// whole rounds a length down to whole elements, and up to one.
func (g *group) whole(n uint64) uint64 { return max(n-n%g.elem, g.elem) }

func (g *group) send(to int, src region)   { g.b.Send(g.rank(to), 0, src.at, src.n) }
func (g *group) recv(from int, dst region) { g.b.Recv(g.rank(from), 0, dst.at, dst.n) }
func (g *group) endRound()                 { g.b.EndRound() }

// recvReduce combines a member's message with local, the lower member's data first.
func (g *group) recvReduce(from int, dst, local region) {
	order := schedule.LocalFirst
	if from < g.me {
		order = schedule.IncomingFirst
	}
	g.b.RecvReduce(g.rank(from), 0, dst.at, local.at, local.n, order)
}

func (g *group) reduce(dst, lower, upper region) { g.b.Reduce(dst.at, lower.at, upper.at, dst.n) }

// copy emits nothing for data that is already in its place.
func (g *group) copy(dst, src region) { g.b.Copy(dst.at, src.at, min(dst.n, src.n)) }
