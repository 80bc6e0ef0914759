package oracle

import (
	"context"

	"github.com/rondo-hpc/rondo/nbc"
)

// Topology is a neighbourhood that exists for any number of ranks.
type Topology uint8

// The topologies.
const (
	Ring  Topology = iota // one periodic dimension
	Grid                  // two dimensions with edges, so some neighbours are NoRank
	Torus                 // three periodic dimensions, some of length 1 or 2
	Graph                 // random, with repeated edges, loops and ranks that have no edge
	NumTopologies
)

func (t Topology) String() string { return [...]string{"Ring", "Grid", "Torus", "Graph"}[t] }

// A link is where a received block comes from: a rank, or NoRank, and its place
// in that rank's list of destinations.
type link struct{ rank, block int }

func (t Topology) derive(ctx context.Context, c *nbc.Comm) (*nbc.Comm, error) {
	if t != Graph {
		dims, periodic := t.shape(c.Size())
		return c.Cart(ctx, dims, periodic)
	}
	links, dests := t.neighbors(c.Rank(), c.Size())
	sources := make([]int, len(links))
	for i, l := range links {
		sources[i] = l.rank
	}
	return c.Graph(ctx, sources, dests)
}

func (t Topology) shape(size int) (dims []int, periodic []bool) {
	for range map[Topology]int{Grid: 1, Torus: 2}[t] {
		factor := min(2, size)
		for size%factor != 0 {
			factor++
		}
		dims, size = append(dims, factor), size/factor
	}
	dims = append(dims, size)
	for range dims {
		periodic = append(periodic, t != Grid)
	}
	return dims, periodic
}

// neighbors lists a rank's sources and destinations in MPI's order.
func (t Topology) neighbors(rank, size int) (sources []link, dests []int) {
	if t == Graph {
		return graphNeighbors(rank, size)
	}
	dims, periodic := t.shape(size)
	stride := size
	for d, length := range dims {
		stride /= length
		here := rank / stride % length
		for _, there := range []int{here - 1, here + 1} {
			neighbor := nbc.NoRank
			if periodic[d] || 0 <= there && there < length {
				neighbor = rank + ((there+length)%length-here)*stride
			}
			// What arrives from below was sent upwards, and the other way round.
			sources = append(sources, link{neighbor, len(dests) ^ 1})
			dests = append(dests, neighbor)
		}
	}
	return sources, dests
}

// graphNeighbors walks one list of edges that all ranks share, so repeated
// edges pair off in order.
func graphNeighbors(rank, size int) (sources []link, dests []int) {
	degree := make([]int, size)
	for edge := range 2*size + 1 {
		from := int(graphStream.at(0, edge, 0) % uint64(size))
		to := int(graphStream.at(0, edge, 1) % uint64(size))
		if from == rank {
			dests = append(dests, to)
		}
		if to == rank {
			sources = append(sources, link{from, degree[from]})
		}
		degree[from]++
	}
	return sources, dests
}
