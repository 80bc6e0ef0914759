package nbc

import (
	"context"
	"fmt"
	"slices"

	"github.com/rondo-hpc/rondo/coll"
)

// NoRank stands for the missing neighbour at the edge of a grid.
const NoRank = coll.NoRank

// topology is a rank's neighbours. It never changes.
type topology struct {
	sources, dests []int
	dims           []int // nil for a graph
	periodic       []bool
}

// Cart returns a communicator with the same ranks, arranged in a grid in row-major
// order. The product of dims must be Size(); [Dims] suggests some. A periodic
// dimension wraps round. All ranks call Cart, with the same arguments.
func (c *Comm) Cart(ctx context.Context, dims []int, periodic []bool) (*Comm, error) {
	cells := 1
	for _, extent := range dims {
		if cells *= extent; extent < 1 || extent > c.size || cells > c.size {
			cells = 0
		}
	}
	if cells != c.size || len(dims) == 0 {
		return nil, c.reject("Cart", fmt.Errorf("dims %v do not make a grid of %d ranks", dims, c.size)).Wait(ctx)
	}
	if len(periodic) != len(dims) {
		return nil, c.reject("Cart", fmt.Errorf("there are %d dims, but %d entries in periodic", len(dims), len(periodic))).Wait(ctx)
	}
	t := &topology{dims: slices.Clone(dims), periodic: slices.Clone(periodic)}
	for dim := range dims {
		t.sources = append(t.sources, t.step(c.rank, dim, -1), t.step(c.rank, dim, 1))
	}
	t.dests = t.sources
	return c.derive(ctx, derivation{call: newDescription("Cart", fmt.Sprint(dims), fmt.Sprint(periodic)), topology: t})
}

// Graph returns a communicator with the same ranks, in which this one receives from
// sources and sends to dests. A rank may be listed more than once, and such edges
// pair up in order. All ranks call Graph, and both ends must list each edge.
func (c *Comm) Graph(ctx context.Context, sources, dests []int) (*Comm, error) {
	for _, rank := range slices.Concat(sources, dests) {
		if rank < NoRank || rank >= c.size {
			return nil, c.reject("Graph", fmt.Errorf("rank %d is neither NoRank nor from 0 to %d", rank, c.size-1)).Wait(ctx)
		}
	}
	t := &topology{sources: slices.Clone(sources), dests: slices.Clone(dests)}
	g, err := c.derive(ctx, derivation{call: newDescription("Graph"), topology: t})
	if err != nil {
		return nil, err
	}
	if err := g.checkEdges(ctx); err != nil {
		return nil, err
	}
	return g, nil
}

// checkEdges tells each rank how many edges lead to it from this one.
func (c *Comm) checkEdges(ctx context.Context) error {
	tally := func(ranks []int) []int32 {
		edges := make([]int32, c.size)
		for _, rank := range ranks {
			if rank != NoRank {
				edges[rank]++
			}
		}
		return edges
	}
	theirs, ours := tally(c.topology.dests), tally(c.topology.sources)
	if err := Ialltoall(c, theirs, theirs).Wait(ctx); err != nil {
		return err
	}
	for rank := range ours {
		if theirs[rank] != ours[rank] {
			c.node.abort(&Error{Kind: ErrMismatch, Op: "Graph", Rank: c.node.rank, Peers: []int{c.ranks[rank]},
				Err: fmt.Errorf("rank %d has rank %d in dests %d times, but is in its sources %d times",
					c.ranks[rank], c.node.rank, theirs[rank], ours[rank])})
		}
	}
	return Ibarrier(c).Wait(ctx)
}

// Neighbors returns the ranks that blocks of dst come from, and those that blocks of
// src go to, in the neighbourhood collectives. In a grid both list the lower and then
// the upper neighbour in each dimension, and what goes to the lower neighbour arrives
// as its block from the upper one.
func (c *Comm) Neighbors() (sources, dests []int) {
	if c.topology == nil {
		return nil, nil
	}
	return slices.Clone(c.topology.sources), slices.Clone(c.topology.dests)
}

func (c *Comm) grid() *topology {
	if c.topology == nil || c.topology.dims == nil {
		return &topology{}
	}
	return c.topology
}

// Dims returns the extents of c's grid, or nil if c is not from [Comm.Cart].
func (c *Comm) Dims() []int { return slices.Clone(c.grid().dims) }

// Coords returns a rank's position in c's grid, or nil if c has no grid or no such
// rank.
func (c *Comm) Coords(rank int) []int {
	coords := c.Dims()
	if rank < 0 || rank >= c.size {
		return nil
	}
	for dim, extent := range slices.Backward(coords) {
		coords[dim], rank = rank%extent, rank/extent
	}
	return coords
}

// RankAt returns the rank at a position in c's grid, and is the inverse of
// [Comm.Coords]. A coordinate wraps round in a periodic dimension, and gives [NoRank]
// past the edge of any other. Unless c has a grid and there is a coordinate for each
// dimension, the result is NoRank, and the job fails with [ErrArgument].
func (c *Comm) RankAt(coords []int) int {
	t := c.grid()
	if t.dims == nil || len(coords) != len(t.dims) {
		c.reject("RankAt", fmt.Errorf("%s is no position in a grid of %v", describeList(coords), t.dims))
		return NoRank
	}
	rank := 0
	for dim, coord := range coords {
		if rank = t.step(rank, dim, coord); rank == NoRank {
			break
		}
	}
	return rank
}

// Shift returns the ranks that lie disp steps before and after this one along a
// dimension of c's grid. Either is [NoRank] past an edge. If the grid has no such
// dimension, both are, and the job fails with [ErrArgument].
func (c *Comm) Shift(dim, disp int) (source, dest int) {
	t := c.grid()
	if dim < 0 || dim >= len(t.dims) {
		c.reject("Shift", fmt.Errorf("there is no dimension %d in a grid of %v", dim, t.dims))
		return NoRank, NoRank
	}
	return t.step(c.rank, dim, -disp), t.step(c.rank, dim, disp)
}

// step returns the rank some distance from another along a dimension.
func (t *topology) step(rank, dim, distance int) int {
	stride, extent := 1, t.dims[dim]
	for _, inner := range t.dims[dim+1:] {
		stride *= inner
	}
	from := rank / stride % extent
	if !t.periodic[dim] && (distance < -from || distance >= extent-from) {
		return NoRank
	}
	return rank + ((from+distance%extent+extent)%extent-from)*stride
}

// Dims returns the extents, largest first, of a grid of some number of ranks and
// dimensions that is as near to a cube as can be. It returns nil unless both are
// positive.
func Dims(ranks, dimensions int) []int {
	if ranks < 1 || dimensions < 1 {
		return nil
	}
	return factors(ranks, dimensions, ranks)
}

// factors splits n into count factors of at most limit, the largest as small as can
// be. It returns nil if it cannot.
func factors(n, count, limit int) []int {
	if n == 1 {
		return slices.Repeat([]int{1}, count)
	}
	for first := 2; first <= min(n, limit) && count > 0; first++ {
		if n%first == 0 {
			if rest := factors(n/first, count-1, first); rest != nil {
				return append([]int{first}, rest...)
			}
		}
	}
	return nil
}

// sends reports whether any edge leads from this rank.
func (t *topology) sends() bool {
	return slices.ContainsFunc(t.dests, func(rank int) bool { return rank != NoRank })
}

// peerOf returns the rank at the other end of a block, counting dst's first.
func (t *topology) peerOf(block int) int {
	if block < len(t.sources) {
		return t.sources[block]
	}
	return t.dests[block-len(t.sources)]
}

// unused reports whether a block of a v or w call belongs to no edge.
func (t *topology) unused(k *call, block int) bool {
	return (block < k.dsts || k.kind != coll.NeighborAllgatherv) && t.peerOf(block) == NoRank
}
