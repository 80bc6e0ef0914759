package coll_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/coll/prove"
	"github.com/rondo-hpc/rondo/nbc/schedule/cost"
)

var sweep = flag.Bool("sweep", false, "prove and simulate more and larger jobs, which takes minutes")

var fabrics = []coll.Fabric{coll.SharedMemory, coll.Ethernet, coll.InfiniBand}

func load(t *testing.T, c prove.Call, a *coll.Algorithm) *cost.Job {
	schedules, err := c.Compile(a)
	require.NoError(t, err)
	job, err := cost.Load(schedules)
	require.NoError(t, err)
	return job
}

func simulate(t *testing.T, c prove.Call, job *cost.Job) cost.Prediction {
	p, err := job.Simulate(c.Machine())
	require.NoError(t, err)
	return p
}

// A regret is how many times longer the default takes than the best algorithm, in simulation.
type regret struct {
	ratio float64
	cell  string
}

// regrets simulates every algorithm for a call, on each fabric.
func regrets(t *testing.T, c prove.Call, fabrics []coll.Fabric) (all []regret) {
	c.Elem, c.Commutative = 8, true
	c.Counts = func(_, _ int) uint64 { return c.Count }
	jobs := map[*coll.Algorithm]*cost.Job{}
	for _, a := range coll.Algorithms(c.Op) {
		if a.Supports(c.Shape(0)) {
			jobs[a] = load(t, c, a)
		}
	}
	for _, c.Fabric = range fabrics {
		chosen := new(coll.Selector).Select(c.Shape(0))
		seconds := simulate(t, c, jobs[chosen]).Seconds
		worst := regret{ratio: 1}
		for a, job := range jobs {
			if a == chosen {
				continue
			}
			if ratio := seconds / simulate(t, c, job).Seconds; ratio > worst.ratio {
				worst = regret{ratio, fmt.Sprintf("%d ranks, %d bytes, %v: %v against %s", c.Size, 8*c.Count, c.Fabric, chosen, a.Name)}
			}
		}
		all = append(all, worst)
	}
	return all
}

// forEachCell visits operations that have a choice, with counts rising by a factor while the job stays small enough.
func forEachCell(t *testing.T, sizes []int, factor uint64, test func(t *testing.T, c prove.Call)) {
	for op := range coll.NumOps {
		if len(coll.Algorithms(op)) == 1 {
			continue
		}
		t.Run(op.String(), func(t *testing.T) {
			t.Parallel()
			for _, size := range sizes {
				p := uint64(size)
				most := min(4<<20, 1<<33/(p*p*p))
				switch {
				case op == coll.Barrier:
					most = 1
				case op == coll.Bcast || op == coll.Reduce:
					most = 4 << 20
				case op != coll.Allreduce && op != coll.Scan && op != coll.Exscan:
					most = min(most, 4<<20/p)
				}
				for count := uint64(1); count <= most; count *= max(factor, p/128) {
					test(t, prove.Call{Op: op, Size: size, Count: count})
				}
			}
		})
	}
}

func TestDefaultsAreWithinTenPercentOfBestUnderModel(t *testing.T) {
	sizes, factors := []int{2, 3, 4, 5, 6, 7, 8, 13, 16, 24, 32, 47, 64}, []uint64{4, 7}
	if testing.Short() {
		sizes, factors = []int{3, 8}, []uint64{64}
	} else if *sweep {
		sizes, factors = append(sizes, 9, 10, 11, 12, 17, 20, 31, 33, 40, 55, 72, 100, 128), []uint64{2, 3, 7}
	}
	nearBest := func(t *testing.T, c prove.Call) {
		for _, r := range regrets(t, c, fabrics) {
			assert.LessOrEqual(t, r.ratio, 1.1, r.cell)
		}
	}
	for _, factor := range factors {
		forEachCell(t, sizes, factor, nearBest)
	}
	if *sweep {
		forEachCell(t, []int{256, 1024}, 2, nearBest)
	}
}

// The estimates know a placement only roughly, so they miss in a few cells. With -v, the test says in how many.
func TestDefaultsOnClustersAreMostlyWithinTenPercentOfBestUnderModel(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	clusters, factor := [][2]int{{8, 2}, {18, 3}}, uint64(16) // ranks and hosts
	if *sweep {
		clusters, factor = append(clusters, [][2]int{{6, 2}, {10, 4}, {20, 5}, {32, 8}, {48, 4}, {56, 7}, {64, 2}, {96, 12}, {128, 8}}...), 3
	}
	for _, p := range []struct {
		name         string
		host         func(rank, ranks, hosts int) int
		share, worst float64
	}{
		{"consecutive", func(rank, ranks, hosts int) int { return rank * hosts / ranks }, 0.95, 1.6},
		{"dealt", func(rank, _, hosts int) int { return rank % hosts }, 0.95, 1.6},
		{"random", func(rank, _, hosts int) int { return rand.New(rand.NewPCG(1, uint64(rank))).IntN(hosts) }, 0.85, 2.3},
	} {
		var (
			mu  sync.Mutex
			all []regret
		)
		t.Run(p.name, func(t *testing.T) {
			for _, cluster := range clusters {
				hosts := place(cluster[0], func(rank int) int { return p.host(rank, cluster[0], cluster[1]) })
				forEachCell(t, cluster[:1], factor, func(t *testing.T, c prove.Call) {
					c.Hosts = hosts
					cells := regrets(t, c, fabrics[1:])
					mu.Lock()
					defer mu.Unlock()
					all = append(all, cells...)
				})
			}
		})
		slices.SortFunc(all, func(a, b regret) int { return cmp.Compare(a.ratio, b.ratio) })
		near, worst := sort.Search(len(all), func(i int) bool { return all[i].ratio > 1.1 }), all[len(all)-1]
		t.Logf("%s: %d of %d cells are within 10%%; the worst is %.2f at %s", p.name, near, len(all), worst.ratio, worst.cell)
		assert.GreaterOrEqual(t, float64(near)/float64(len(all)), p.share, p.name)
		assert.LessOrEqual(t, worst.ratio, p.worst, p.name)
	}
}

func TestHostAwareAlgorithmsCrossHostsLeast(t *testing.T) {
	const size, hosts, n = 22, 4, 8000
	least := map[string]uint64{
		"bcast/hosts-binomial":         (hosts - 1) * n,
		"bcast/hosts-knomial":          (hosts - 1) * n,
		"reduce/hosts-binomial":        (hosts - 1) * n,
		"allreduce/hosts-rabenseifner": 2 * (hosts - 1) * n,
		"allgather/hosts-bruck":        (hosts - 1) * size * n,
	}
	for name, want := range least {
		a := find(t, name)
		c := prove.Call{Op: a.Op, Size: size, Root: 6, Elem: 8, Count: n / 8, Commutative: true, Fabric: coll.Ethernet}
		c.Hosts = place(size, func(rank int) int { return rank % hosts })
		assert.Equal(t, want, simulate(t, c, load(t, c, a)).Crossing, name)
	}
}

// Every rank must pick the same algorithm, whatever it alone knows, and that algorithm must support the call.
func TestSelectionIsSharedAndSupported(t *testing.T) {
	var sel coll.Selector
	for op := range coll.NumOps {
		for _, size := range []int{1, 2, 7, 70} {
			for _, count := range []uint64{0, 1, 1000, 1 << 20, 1 << 37} {
				for way := range 24 {
					c := prove.Call{
						Op: op, Size: size, Root: size / 2, Elem: 8, Count: count, InPlace: inPlaces[2],
						Commutative: way&1 != 0, Crowded: way&2 != 0, Fabric: fabrics[way/8],
					}
					if way&4 != 0 {
						c.Hosts = place(size, placements[2])
					}
					a := sel.Select(c.Shape(0))
					require.NoError(t, a.Unsupported(c.Shape(0)))
					require.Same(t, a, sel.Select(c.Shape(size/2)))
					require.Same(t, a, sel.Select(c.Shape(size-1)))
				}
			}
		}
	}
}

func TestSelectionAtTheExtremes(t *testing.T) {
	var sel coll.Selector
	s := coll.Shape{Op: coll.Allreduce, Size: 1 << 20, Elem: 1, Count: 8, Commutative: true, Fabric: coll.Ethernet}
	assert.Equal(t, "doubling", sel.Select(&s).Name)
	s.Size, s.Count = 64, math.MaxInt64
	assert.True(t, slices.Contains([]string{"pairwise", "two-round", "ring", "rabenseifner"}, sel.Select(&s).Name))
	s.Size, s.Count, s.Hosts = 4096, 8, place(4096, func(rank int) int { return rank &^ 63 })
	assert.Equal(t, "hosts-doubling", sel.Select(&s).Name)
}
