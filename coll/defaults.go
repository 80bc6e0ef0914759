package coll

import (
	"math"
	"math/bits"
)

// byDefault picks by rule where the model is known not to hold, and otherwise by the model's estimates.
func byDefault(s *Shape) *Algorithm {
	algorithms := registry[s.Op]
	// With no size that the ranks share, nothing is expected to beat sending everything at once.
	if len(algorithms) == 1 || s.Size == 1 || s.Op == Alltoallv || s.Op == Alltoallw {
		return algorithms[0]
	}
	if s.Fabric == SharedMemory && s.Crowded {
		return crowded.lookup(s)
	}
	m := newModel(s)
	best, least := algorithms[0], int64(math.MaxInt64)
	for _, a := range algorithms {
		if !a.Supports(s) || a.HostAware() && !m.clustered() {
			continue
		}
		if t := a.estimate(m.sharing(a.traits)); t < least {
			best, least = a, t
		}
	}
	return best
}

// crowded holds the rules for more ranks than CPUs. There a round in which ranks wait for each other costs a context
// switch on each, as much as some fifty messages, and what counts is the job's total work and not its critical path.
var crowded = Profile{Rules: []Rule{
	upTo(64, Unbounded, Barrier, "linear"),
	always(Barrier, "star"),
	always(Bcast, "linear"),
	always(Gather, "linear"),
	always(Scatter, "linear"),
	always(Allgather, "linear"),
	always(Allgatherv, "linear"),
	always(Alltoall, "linear"),
	always(Reduce, "linear"),
	upTo(4, 4<<10, Allreduce, "linear"),
	upTo(16, 512, Allreduce, "linear"),
	upTo(Unbounded, 64<<10, Allreduce, "star"),
	always(Allreduce, "pairwise"),
	upTo(Unbounded, 16<<10, ReduceScatter, "linear"),
	always(ReduceScatter, "pairwise"),
	upTo(Unbounded, 16<<10, ReduceScatterv, "linear"),
	always(ReduceScatterv, "pairwise"),
	upTo(32, 1<<10, Scan, "linear"),
	always(Scan, "chain"),
	upTo(32, 1<<10, Exscan, "linear"),
	always(Exscan, "chain"),
}}

// upTo returns a rule for shared memory.
func upTo(ranks, bytes uint64, op Op, name string) Rule {
	a, err := Find(op, name)
	if err != nil {
		panic(err)
	}
	return Rule{Algorithm: a, Fabric: SharedMemory, Ranks: Range{0, ranks}, Bytes: Range{0, bytes}}
}

func always(op Op, name string) Rule { return upTo(Unbounded, Unbounded, op, name) }

// countHosts returns the number of hosts, and of runs of consecutive ranks on one host. So as not to allocate, it
// counts labels in a fixed table, which may miss some among thousands.
func countHosts(labels []int) (hosts, runs int) {
	const slots = 4093 // a prime, for labels that are multiples of something
	var seen [slots/64 + 1]uint64
	for rank, label := range labels {
		if rank == 0 || label != labels[rank-1] {
			slot := uint64(label) % slots
			seen[slot/64] |= 1 << (slot % 64)
			runs++
		}
	}
	for _, word := range seen {
		hosts += bits.OnesCount64(word)
	}
	if hosts > slots/2 {
		hosts = runs
	}
	return hosts, runs
}
