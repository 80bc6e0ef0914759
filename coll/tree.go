package coll

import "math"

// Radices of trees and of dissemination.
const (
	binomial = 2
	knomial  = 4
	flat     = math.MaxInt32
)

// A tree is one member's place in a k-nomial tree. The root cuts the group into radix parts, keeps the part that it is
// in, and hands each other part to that part's first member; then each cuts its part again. So whatever the root,
// a subtree is a run of consecutive members: its blocks are contiguous, and it reduces in order.
type tree struct {
	me, radix int
	parent    int  // NoRank at the root
	below     span // this member's subtree
}

func (g *group) tree(root, radix int) tree {
	t := tree{me: g.me, radix: radix, parent: NoRank, below: span{0, g.size}}
	for leader := root; leader != g.me; {
		c := cutSpan(t.below, radix)
		t.below = c.part(c.find(g.me))
		if leader < t.below.lo || leader >= t.below.hi {
			t.parent, leader = leader, t.below.lo
		}
	}
	return t
}

func (t tree) isRoot() bool { return t.parent == NoRank }
func (t tree) isLeaf() bool { return t.below.len() == 1 && !t.isRoot() }

// children visits the subtrees under this member, whose first members are its children: the largest first, or else
// the smallest first, when each adjoins those before it.
func (t tree) children(largestFirst bool, visit func(sub span)) {
	if t.below.len() == 1 {
		return
	}
	c := cutSpan(t.below, t.radix)
	mine := c.find(t.me)
	t.below = c.part(mine)
	if !largestFirst {
		t.children(false, visit)
	}
	for i := mine - 1; i >= 0; i-- {
		visit(c.part(i))
	}
	for i := mine + 1; i < c.parts; i++ {
		visit(c.part(i))
	}
	if largestFirst {
		t.children(true, visit)
	}
}

// A cut divides a span into parts of each members, the first extra of them with one more.
type cut struct{ lo, parts, each, extra int }

func cutSpan(s span, radix int) cut {
	parts := min(radix, s.len())
	return cut{s.lo, parts, s.len() / parts, s.len() % parts}
}

func (c cut) part(i int) span {
	return span{c.lo + i*c.each + min(i, c.extra), c.lo + (i+1)*c.each + min(i+1, c.extra)}
}

// find returns the part that holds a member.
func (c cut) find(member int) int {
	return max((member-c.lo)/(c.each+1), (member-c.lo-c.extra)/c.each)
}

// treeBcast passes buf from the root down.
func (g *group) treeBcast(t tree, buf region) {
	if !t.isRoot() {
		g.recv(t.parent, buf)
		g.endRound()
	}
	t.children(true, func(sub span) { g.send(sub.lo, buf) })
	g.endRound()
}

// treeScatter hands each member its block of the root's all, in own. Members with children keep their subtree's
// blocks in their all.
func (g *group) treeScatter(t tree, own region, all *blocks) {
	if t.isLeaf() {
		g.recv(t.parent, own)
		g.endRound()
		return
	}
	if !t.isRoot() {
		g.recv(t.parent, all.span(t.below))
		g.endRound()
	}
	t.children(true, func(sub span) { g.send(sub.lo, all.span(sub)) })
	g.copy(own, all.block(g.me))
	g.endRound()
}

// treeGather is the reverse of treeScatter.
func (g *group) treeGather(t tree, all *blocks, own region) {
	if !t.isLeaf() {
		t.children(false, func(sub span) { g.recv(sub.lo, all.span(sub)) })
		g.copy(all.block(g.me), own)
		g.endRound()
		if t.isRoot() {
			return
		}
		own = all.span(t.below)
	}
	g.send(t.parent, own)
	g.endRound()
}

// treeSum reduces src up the tree, in acc on members with children. It returns where the root's result is, which is
// src in a group of one. It leaves open the round in which a leaf sends, so that a leaf can offer all its segments at
// once.
func (g *group) treeSum(t tree, acc, src region) region {
	t.children(false, func(sub span) {
		g.recvReduce(sub.lo, acc, src)
		g.endRound()
		src = acc
	})
	if !t.isRoot() {
		g.send(t.parent, src)
	}
	if !t.isLeaf() {
		g.endRound()
	}
	return src
}

// treeReduce is treeSum with the result always in the root's acc.
func (g *group) treeReduce(t tree, acc, src region) {
	if sum := g.treeSum(t, acc, src); t.isRoot() {
		g.copy(acc, sum)
	}
}

func bcastWithRadix(radix int) func(g *group, root int, buf region) {
	return func(g *group, root int, buf region) { g.treeBcast(g.tree(root, radix), buf) }
}

func (g *group) binomialReduce(root int, work, src region) {
	g.treeReduce(g.tree(root, binomial), work, src)
	g.endRound()
}

func bcastByTree(radix int) compiler {
	return func(g group, s *Shape) { g.treeBcast(g.tree(s.Root, radix), s.single(0, nil)) }
}

func gatherByTree(radix int) compiler {
	return func(g group, s *Shape) {
		t := g.tree(s.Root, radix)
		all, own := s.gathering()
		if !t.isRoot() && !t.isLeaf() {
			all = all.inScratch(t.below.lo)
		}
		g.treeGather(t, &all, own)
	}
}

func scatterByTree(radix int) compiler {
	return func(g group, s *Shape) {
		t := g.tree(s.Root, radix)
		own, all := s.scattering()
		if !t.isRoot() && !t.isLeaf() {
			all = all.inScratch(t.below.lo)
		}
		g.treeScatter(t, own, &all)
	}
}

func reduceByTree(radix int) compiler {
	return func(g group, s *Shape) { g.reduceInSegments(g.tree(s.Root, radix), s) }
}

func (g *group) reduceInSegments(t tree, s *Shape) {
	dst, src := s.vectors()
	for w := range g.windows(src.n, g.whole(segmentBytes)) {
		g.treeReduce(t, s.accumulator(dst, w), src.in(w))
	}
}

// allreduceByStar reduces to rank 0 and broadcasts, which takes the fewest messages.
func allreduceByStar(g group, s *Shape) {
	t := g.tree(0, flat)
	dst, src := s.vectors()
	for w := range g.windows(src.n, g.whole(segmentBytes)) {
		g.treeReduce(t, dst.in(w), src.in(w))
		g.endRound()
		g.treeBcast(t, dst.in(w))
	}
}

// barrierByStar has every rank report to rank 0 and wait for its answer.
func barrierByStar(g group, _ *Shape) {
	t := g.tree(0, flat)
	g.checkIn(t)
	g.treeBcast(t, region{})
}

// checkIn lets the root know that every member has arrived.
func (g *group) checkIn(t tree) {
	var nothing blocks
	g.treeGather(t, &nothing, region{})
}
