package prove

import "github.com/rondo-hpc/rondo/coll"

// A Topology says who a rank's neighbours are.
type Topology interface {
	Size() int
	Neighbors(rank int) (sources, dests []int)
}

// A Grid is a row-major Cartesian topology.
type Grid struct {
	Dims     []int
	Periodic bool
}

// Size returns the number of ranks.
func (g Grid) Size() int {
	size := 1
	for _, n := range g.Dims {
		size *= n
	}
	return size
}

// Neighbors returns, twice, the lower and the upper neighbour in each dimension.
func (g Grid) Neighbors(rank int) (sources, dests []int) {
	stride := g.Size()
	for _, n := range g.Dims {
		stride /= n
		here := rank / stride % n
		for _, there := range []int{here - 1, here + 1} {
			neighbor := coll.NoRank
			if g.Periodic || there >= 0 && there < n {
				neighbor = rank + ((there+n)%n-here)*stride
			}
			sources = append(sources, neighbor)
		}
	}
	return sources, sources
}

// A Graph lists each rank's destinations, which may repeat and include the rank itself.
type Graph [][]int

// Size returns the number of ranks.
func (g Graph) Size() int { return len(g) }

// Neighbors returns the sources in rank order.
func (g Graph) Neighbors(rank int) (sources, dests []int) {
	for from, dests := range g {
		for _, to := range dests {
			if to == rank {
				sources = append(sources, from)
			}
		}
	}
	return sources, g[rank]
}
