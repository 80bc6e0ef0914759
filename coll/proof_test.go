package coll_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/coll/prove"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

// elem divides no segment, so that a cut through an element would show.
const elem = 12

func forEachAlgorithm(t *testing.T, test func(t *testing.T, a *coll.Algorithm)) {
	for op := range coll.NumOps {
		for _, a := range coll.Algorithms(op) {
			t.Run(a.String(), func(t *testing.T) {
				t.Parallel()
				test(t, a)
			})
		}
	}
}

// placements are ways to put ranks on hosts: in blocks, dealt round, unevenly, at random, together and apart.
var placements = []func(rank int) int{
	func(rank int) int { return rank / 4 },
	func(rank int) int { return -7 * (rank % 3) },
	func(rank int) int { return int(math.Sqrt(float64(rank))) },
	func(rank int) int { return rand.New(rand.NewPCG(1, uint64(rank))).IntN(5) },
	func(int) int { return 9 },
	func(rank int) int { return 1000 - rank },
}

func place(size int, host func(rank int) int) []int {
	hosts := make([]int, size)
	for rank := range hosts {
		hosts[rank] = host(rank)
	}
	return hosts
}

// inPlaces are no ranks, all ranks, and two mixtures.
var inPlaces = []func(int) bool{
	nil,
	prove.Everywhere,
	func(rank int) bool { return rank%2 == 0 },
	func(rank int) bool { return rank%3 != 0 },
}

// boundsScratch is true of the all-to-alls, the reductions and the neighbourhood operations.
func boundsScratch(op coll.Op) bool { return op >= coll.Alltoall }

// mustProve proves a call, and holds it to the bound on scratch.
func mustProve(t *testing.T, a *coll.Algorithm, c prove.Call) {
	t.Helper()
	job, err := c.Compile(a)
	if err == nil {
		err = check.Job(job, c.Spec())
	}
	if err != nil {
		require.NoError(t, err, "%+v", c)
	}
	if boundsScratch(c.Op) {
		bound := max(coll.ScratchLimit, uint64(c.Size+1)*c.Elem)
		for rank, s := range job {
			if s.ScratchLen() > bound {
				require.LessOrEqual(t, s.ScratchLen(), bound, "scratch of rank %d in %+v", rank, c)
			}
		}
	}
}

// variants returns the calls of one size and count that an algorithm could tell apart.
func variants(a *coll.Algorithm, size int, count uint64) []prove.Call {
	calls := []prove.Call{{Op: a.Op, Size: size, Elem: elem, Count: count, Commutative: true}}
	vary := func(matters bool, ways int, set func(c *prove.Call, way int)) {
		if !matters {
			return
		}
		var varied []prove.Call
		for _, c := range calls {
			for way := range ways {
				set(&c, way)
				varied = append(varied, c)
			}
		}
		calls = varied
	}
	vary(a.Op.Rooted(), size, func(c *prove.Call, i int) { c.Root = i })
	vary(a.Op.Reduces(), 2, func(c *prove.Call, i int) { c.Commutative = i == 0 })
	vary(a.Op > coll.Bcast && !a.Op.Neighborhood(), len(inPlaces), func(c *prove.Call, i int) { c.InPlace = inPlaces[i] })
	hosts := make([][]int, len(placements))
	vary(a.HostAware(), len(placements), func(c *prove.Call, i int) {
		if hosts[i] == nil {
			hosts[i] = place(size, placements[i])
		}
		c.Hosts = hosts[i]
	})
	return slices.DeleteFunc(calls, func(c prove.Call) bool { return !a.Supports(c.Shape(0)) })
}

// pastSegments is a count at which every algorithm takes its vector, or at least its blocks, in several segments.
func pastSegments(op coll.Op, size int) uint64 {
	if op == coll.Allreduce || op == coll.Reduce {
		return uint64(max(size, 4))*(512<<10)/elem + 5
	}
	return (1<<20)/elem + 5
}

func TestEveryVariantOfSmallJobs(t *testing.T) {
	largest := 9
	if testing.Short() {
		largest = 4
	}
	forEachAlgorithm(t, func(t *testing.T, a *coll.Algorithm) {
		proofs := 0
		for size := 1; size <= largest; size++ {
			for _, count := range []uint64{0, 1, uint64(size - 1), uint64(size + 1), pastSegments(a.Op, size)} {
				for _, c := range variants(a, size, count) {
					mustProve(t, a, c)
					proofs++
				}
			}
		}
		require.GreaterOrEqual(t, proofs, 4*largest)
	})
}

// Each size gets two of the counts, in a variant drawn at random.
func TestEverySizeTo64(t *testing.T) {
	step := 1
	if testing.Short() {
		step = 23
	}
	forEachAlgorithm(t, func(t *testing.T, a *coll.Algorithm) {
		random := rand.New(rand.NewPCG(2, uint64(a.Op)))
		for size := 10; size <= 64; size += step {
			others := []uint64{0, 1, uint64(size - 1)}
			if size <= 33 && a.Supports(&coll.Shape{Op: a.Op, Size: size, Elem: 1, Count: 1 << 30, Commutative: true, Hosts: []int{}}) {
				others = append(others, pastSegments(a.Op, size))
			}
			for _, count := range []uint64{uint64(size + 1), others[size%len(others)]} {
				calls := variants(a, size, count)
				mustProve(t, a, calls[random.IntN(len(calls))])
			}
		}
	})
}

// quadratic reports whether a job's steps, or its results, grow as the square of its ranks.
func quadratic(t *testing.T, a *coll.Algorithm, c prove.Call) bool {
	return a.Op >= coll.Allgather && a.Op <= coll.Alltoallw || a.Op == coll.ReduceScatter || a.Op == coll.ReduceScatterv ||
		len(outline(compile(t, a, c.Shape(1)))) > c.Size
}

func TestLargeJobs(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	forEachAlgorithm(t, func(t *testing.T, a *coll.Algorithm) {
		for i, size := range []int{129, 1000, 1024} {
			c := prove.Call{
				Op: a.Op, Size: size, Root: size / 3, Elem: elem, Count: 3, Commutative: true,
				InPlace: inPlaces[2], Hosts: place(size, placements[2+i%2]),
			}
			if !*sweep && size > 129 && quadratic(t, a, c) {
				return
			}
			mustProve(t, a, c)
		}
	})
}

func TestElementsLongerThanScratch(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, a *coll.Algorithm) {
		for _, size := range []int{1, 5} {
			c := prove.Call{Op: a.Op, Size: size, Elem: 1<<32 + 4, Count: 2, Commutative: true, InPlace: inPlaces[3], Hosts: place(size, placements[1])}
			if a.Supports(c.Shape(0)) {
				mustProve(t, a, c)
			}
		}
	})
}

func TestRandomCountsAndTopologies(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, a *coll.Algorithm) {
		if !a.Op.Varying() && !a.Op.Neighborhood() {
			return
		}
		random := rand.New(rand.NewPCG(3, uint64(a.Op)))
		for range 40 {
			// Dimensions of 1 and 2 make a rank its own neighbour, or another's twice. So do random edges.
			grid := prove.Grid{Dims: []int{1 + random.IntN(3), 1 + random.IntN(2), 1 + random.IntN(2)}, Periodic: random.IntN(3) > 0}
			size := grid.Size()
			graph, counts := make(prove.Graph, size), make([]uint64, size*size)
			for range 2 * size {
				from := random.IntN(size)
				graph[from] = append(graph[from], random.IntN(size))
			}
			for i := range counts {
				counts[i] = random.Uint64N(1 << random.IntN(19))
			}
			c := prove.Call{Op: a.Op, Size: size, Root: random.IntN(size), Elem: elem, Count: 2, Commutative: true}
			c.Counts = func(from, to int) uint64 { return counts[from*size+to] }
			c.Topology = []prove.Topology{grid, graph}[random.IntN(2)]
			mustProve(t, a, c)
		}
	})
}
