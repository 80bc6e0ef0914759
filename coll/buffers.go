package coll

import "github.com/rondo-hpc/rondo/nbc/schedule"

// This file finds the caller's arguments among the numbered buffers. Only it and all-to-all look at InPlace: to every
// other algorithm, in place is a source that happens to lie where the destination does.

func buffer(i int) schedule.Operand { return schedule.Operand{Slot: schedule.Buffer(i)} }

// single returns an argument that is one block, in buffer i.
func (s *Shape) single(i int, counts []uint64) region {
	if s.Op.Varying() {
		return region{buffer(i), counts[0] * s.Elem}
	}
	return region{buffer(i), s.Count * s.Elem}
}

// perPeer returns an argument that has a block for each peer, from buffer i on.
func (s *Shape) perPeer(i int, counts []uint64) blocks {
	if !s.Op.Varying() {
		return equalBlocks(buffer(i), s.Count*s.Elem)
	}
	v := countedBlocks(buffer(i), counts, s.Elem)
	v.separate = s.Op != ReduceScatterv
	return v
}

// after returns the number of the buffer that follows a destination with a block for each of so many peers.
func (s *Shape) after(peers int) int {
	if s.Op.Varying() {
		return peers
	}
	return 1
}

// vectors returns the arguments of reduce, allreduce and the scans.
func (s *Shape) vectors() (dst, src region) {
	dst = s.single(0, nil)
	if s.InPlace {
		return dst, dst
	}
	return dst, s.single(1, nil)
}

// gathering returns the arguments of the gathers and allgathers.
func (s *Shape) gathering() (dst blocks, src region) {
	dst = s.perPeer(0, s.RecvCounts)
	switch {
	case s.Op.Rooted() && s.Rank != s.Root:
		return dst, s.single(s.after(0), s.SendCounts)
	case s.InPlace:
		return dst, dst.block(s.Rank)
	}
	return dst, s.single(s.after(s.Size), s.SendCounts)
}

// scattering returns the arguments of the scatters.
func (s *Shape) scattering() (dst region, src blocks) {
	src = s.perPeer(1, s.SendCounts)
	if s.InPlace && s.Rank == s.Root {
		return src.block(s.Rank), src
	}
	return s.single(0, s.RecvCounts), src
}

// shares returns the arguments of the reduce-scatters.
func (s *Shape) shares() (dst region, src blocks) {
	src = s.perPeer(1, s.RecvCounts)
	dst = src.block(s.Rank)
	if !s.InPlace {
		dst.at = buffer(0)
	}
	return dst, src
}

// exchanging returns the arguments of the all-to-alls.
func (s *Shape) exchanging() (dst, src blocks) {
	dst = s.perPeer(0, s.RecvCounts)
	if s.InPlace {
		return dst, dst
	}
	return dst, s.perPeer(s.after(s.Size), s.SendCounts)
}

// accumulator returns where a rank builds a window of reduce's result: only the root has a destination.
func (s *Shape) accumulator(dst region, w window) region {
	if s.Rank == s.Root {
		return dst.in(w)
	}
	return scratch(0, w.n)
}
