package prove

import (
	"slices"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

// An argument is a rank's destination or source: some blocks, packed in one buffer or listed in one each.
type argument struct {
	counts []uint64
	listed bool
	blocks []check.Input // where each block starts, once laid out
}

// arguments returns what a rank passes when it does not work in place.
func (c *Call) arguments(rank int) (dst, src argument) {
	var sources, dests []int
	each := func(peers *[]int, count func(peer int) uint64) argument {
		arg := argument{listed: c.Op.Varying() && c.Op != coll.ReduceScatterv}
		switch {
		case c.Op.Neighborhood():
			for _, peer := range *peers {
				arg.counts = append(arg.counts, count(peer))
			}
		case !c.Op.Rooted() || rank == c.Root:
			arg.counts = make([]uint64, c.Size)
			for peer := range arg.counts {
				arg.counts[peer] = count(peer)
			}
		}
		return arg
	}
	if c.Op.Neighborhood() {
		sources, dests = c.topology().Neighbors(rank)
	}
	dst.counts = []uint64{c.count(rank, rank)}
	src.counts = dst.counts
	if c.Op == coll.Reduce && rank != c.Root {
		dst.counts = nil
	}
	if gathers(c.Op) || exchanges(c.Op) {
		dst = each(&sources, func(from int) uint64 { return c.count(from, rank) })
	}
	if scatters(c.Op) || exchanges(c.Op) {
		src = each(&dests, func(to int) uint64 { return c.count(rank, to) })
	}
	return dst, src
}

// gathers reports whether op takes one block from a rank and gives it many.
func gathers(op coll.Op) bool {
	return slices.Contains([]coll.Op{coll.Gather, coll.Gatherv, coll.Allgather, coll.Allgatherv, coll.NeighborAllgather, coll.NeighborAllgatherv}, op)
}

// scatters reports whether op takes many blocks from a rank and gives it one.
func scatters(op coll.Op) bool {
	return slices.Contains([]coll.Op{coll.Scatter, coll.Scatterv, coll.ReduceScatter, coll.ReduceScatterv}, op)
}

// exchanges reports whether op takes many blocks from a rank and gives it many.
func exchanges(op coll.Op) bool {
	return op >= coll.Alltoall && op <= coll.Alltoallw || op >= coll.NeighborAlltoall && op <= coll.NeighborAlltoallw
}

// layOut appends an argument's buffers to a rank's.
func (arg *argument) layOut(buffers []check.Buffer, rank int, elem uint64, blank bool) []check.Buffer {
	if !arg.listed {
		buffers = append(buffers, check.Buffer{Blank: blank})
	}
	arg.blocks = make([]check.Input, len(arg.counts))
	for i, count := range arg.counts {
		if arg.listed {
			buffers = append(buffers, check.Buffer{Blank: blank})
		}
		last := &buffers[len(buffers)-1]
		arg.blocks[i] = check.Input{Rank: rank, Buffer: len(buffers) - 1, Offset: last.Len}
		last.Len += count * elem
	}
	return buffers
}

// layOut returns a rank's arguments and buffers. A buffer that the rank must not touch has no length.
func (c *Call) layOut(rank int) (dst, src argument, buffers []check.Buffer) {
	dst, src = c.arguments(rank)
	if c.Op == coll.Bcast {
		buffers = dst.layOut(nil, rank, c.Elem, rank != c.Root)
		return dst, dst, buffers
	}
	inPlace := c.inPlace(rank)
	buffers = dst.layOut(nil, rank, c.Elem, !inPlace)
	if inPlace && !scatters(c.Op) {
		if src = dst; gathers(c.Op) {
			src.blocks = dst.blocks[rank:]
		}
		return dst, src, buffers
	}
	buffers = src.layOut(buffers, rank, c.Elem, false)
	if inPlace {
		dst.blocks, buffers[0].Len = src.blocks[rank:], 0
	}
	return dst, src, buffers
}

// Spec returns what the operation must do, as MPI defines it. The call must be valid.
func (c *Call) Spec() *check.Spec {
	spec := &check.Spec{Commutative: c.Commutative, SameBits: c.Op == coll.Allreduce, Buffers: make([][]check.Buffer, c.Size)}
	if c.Op == coll.Barrier {
		spec.Barrier = true
		return spec
	}
	dsts, srcs := make([]argument, c.Size), make([]argument, c.Size)
	for rank := range c.Size {
		dsts[rank], srcs[rank], spec.Buffers[rank] = c.layOut(rank)
	}
	// column returns block i of every rank's source.
	column := func(i int) []check.Input {
		inputs := make([]check.Input, c.Size)
		for rank, src := range srcs {
			inputs[rank] = src.blocks[i]
		}
		return inputs
	}
	var vectors []check.Input
	if c.Op.Reduces() {
		vectors = column(0)
	}
	for rank, dst := range dsts {
		var sources []int
		if c.Op.Neighborhood() {
			sources, _ = c.topology().Neighbors(rank)
		}
		for i, count := range dst.counts {
			var from []check.Input
			one := func(rank, block int) { from = srcs[rank].blocks[block : block+1] }
			switch op := c.Op; {
			case op == coll.Bcast:
				one(c.Root, 0)
			case op == coll.Scatter || op == coll.Scatterv:
				one(c.Root, rank)
			case op == coll.Reduce || op == coll.Allreduce:
				from = vectors
			case op == coll.ReduceScatter || op == coll.ReduceScatterv:
				from = column(rank)
			case op == coll.Scan:
				from = vectors[:rank+1]
			case op == coll.Exscan:
				from = vectors[:rank]
			case !op.Neighborhood() && gathers(op):
				one(i, 0)
			case !op.Neighborhood():
				one(i, rank)
			case sources[i] == coll.NoRank:
			case gathers(op):
				one(sources[i], 0)
			default:
				one(sources[i], c.otherEnd(rank, sources, i))
			}
			// A block that is already in its place must not be written, except that an allgather may bring it back.
			if at := dst.blocks[i]; len(from) > 1 || len(from) == 1 && (from[0] != at || c.Op == coll.Allgather) {
				spec.Outputs = append(spec.Outputs, check.Output{Rank: rank, Buffer: at.Buffer, Offset: at.Offset, Len: count * c.Elem, From: from})
			}
		}
	}
	return spec
}

// otherEnd returns the place, among the sender's destinations, of the edge that is rank's i-th source.
func (c *Call) otherEnd(rank int, sources []int, i int) int {
	if _, grid := c.topology().(Grid); grid {
		return i ^ 1
	}
	_, dests := c.topology().Neighbors(sources[i])
	place := -1
	for _, from := range sources[:i+1] {
		if from == sources[i] {
			place += 1 + slices.Index(dests[place+1:], rank)
		}
	}
	return place
}
