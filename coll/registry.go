// Package coll compiles collective operations into schedules.
//
// An [Algorithm] is a pure function from one rank's [Shape] to that rank's schedule, and a [Selector] picks one from
// facts that all ranks share. Algorithms are composed from a few patterns (trees, rings, circulant graphs, doubling),
// each written once over a group of ranks and a layout of blocks. docs/algorithms.md describes them all.
package coll

import "github.com/rondo-hpc/rondo/nbc/schedule"

// An Algorithm is one way to carry out an operation.
type Algorithm struct {
	Op   Op
	Name string

	title   string // the name of its schedules
	compile compiler
	needs   func(*Shape) bool // nil if it supports every shape
}

type compiler func(g group, s *Shape)

// String returns the operation and the name, as in "allreduce/ring".
func (a *Algorithm) String() string { return a.title }

// Supports reports whether a can compile s. All ranks get the same answer.
func (a *Algorithm) Supports(s *Shape) bool { return s.Op == a.Op && (a.needs == nil || a.needs(s)) }

// Compile resets b and emits the steps of s.Rank, for a shape that a supports. Only the host-aware algorithms allocate.
func (a *Algorithm) Compile(b *schedule.Builder, s *Shape) {
	elem := max(s.Elem, 1)
	b.Reset(schedule.Header{Name: a.title, Rank: s.Rank, Size: s.Size, Elem: elem})
	a.compile(group{b: b, me: s.Rank, size: s.Size, elem: elem, commutative: s.Commutative}, s)
	b.EndRound()
}

// Algorithms returns the algorithms of an operation. The caller must not change them.
func Algorithms(op Op) []*Algorithm { return registry[op] }

// Find returns the algorithm of op with the given name, ignoring case.
func Find(op Op, name string) (*Algorithm, error) {
	names := make([]string, len(registry[op]))
	for i, a := range registry[op] {
		names[i] = a.Name
	}
	i, err := pick(op.String()+" algorithm", name, names)
	if err != nil {
		return nil, err
	}
	return registry[op][i], nil
}

func commutes(s *Shape) bool { return s.Commutative }

var registry = func() (all [NumOps][]*Algorithm) {
	add := func(name string, compile compiler, needs func(*Shape) bool, ops ...Op) {
		for _, op := range ops {
			all[op] = append(all[op], &Algorithm{op, name, op.String() + "/" + name, compile, needs})
		}
	}
	add("dissemination", barrierByDissemination(binomial), nil, Barrier)
	add("linear", barrierByDissemination(flat), nil, Barrier)
	add("star", barrierByStar, nil, Barrier)
	add("linear", bcastByTree(flat), nil, Bcast)
	add("binomial", bcastByTree(binomial), nil, Bcast)
	add("knomial", bcastByTree(knomial), nil, Bcast)
	add("scatter-allgather", bcastByScatterAllgather, nil, Bcast)
	add("chain", bcastByChain, nil, Bcast)
	add("linear", gatherByTree(flat), nil, Gather, Gatherv)
	add("binomial", gatherByTree(binomial), nil, Gather)
	add("linear", scatterByTree(flat), nil, Scatter, Scatterv)
	add("binomial", scatterByTree(binomial), nil, Scatter)
	add("linear", allgatherByLinear, nil, Allgather, Allgatherv)
	add("bruck", allgatherByBruck, nil, Allgather, Allgatherv)
	add("ring", allgatherByRing, nil, Allgather, Allgatherv)
	add("linear", alltoallByTournament(flat), nil, Alltoall, Alltoallv, Alltoallw)
	add("pairwise", alltoallByTournament(1), nil, Alltoall, Alltoallv, Alltoallw)
	add("bruck", alltoallByBruck, fitsBruck, Alltoall)
	add("binomial", reduceByTree(binomial), nil, Reduce)
	add("linear", reduceByTree(flat), nil, Reduce)
	add("rabenseifner", reduceByRabenseifner, commutes, Reduce)
	add("doubling", allreduceByDoubling, nil, Allreduce)
	add("linear", allreduceByLinear, nil, Allreduce)
	add("star", allreduceByTree(flat), nil, Allreduce)
	add("two-round", allreduceByTwoRounds, nil, Allreduce)
	add("rabenseifner", allreduceByRabenseifner, commutes, Allreduce)
	add("pairwise", allreduceByPairwise, nil, Allreduce)
	add("ring", allreduceByRing, commutes, Allreduce)
	add("pairwise", reduceScatterByPairwise, nil, ReduceScatter, ReduceScatterv)
	add("linear", reduceScatterByLinear, nil, ReduceScatter, ReduceScatterv)
	add("halving", reduceScatterByHalving, commutes, ReduceScatter, ReduceScatterv)
	add("doubling", scanByDoubling, nil, Scan)
	add("doubling", exscanByDoubling, nil, Exscan)
	add("linear", scanByLinear, nil, Scan, Exscan)
	add("chain", scanByChain, nil, Scan)
	add("chain", exscanByChain, nil, Exscan)
	add("linear", neighborByLinear, nil, NeighborAllgather, NeighborAllgatherv, NeighborAlltoall, NeighborAlltoallv, NeighborAlltoallw)
	return all
}()
