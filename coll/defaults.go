package coll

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
	q := questionOf(s)
	return q.remembered()
}

// crowded holds the rules for more ranks than CPUs. There a round in which ranks wait for each other costs a context
// switch on each, as much as some fifty messages, and what counts is the job's total work and not its critical path.
var crowded = Profile{Rules: []Rule{
	upTo(4, Unbounded, Barrier, "linear"),
	always(Barrier, "star"),
	always(Bcast, "linear"),
	always(Gather, "linear"),
	always(Scatter, "linear"),
	always(Allgather, "linear"),
	always(Allgatherv, "linear"),
	always(Alltoall, "linear"),
	always(Reduce, "linear"),
	upTo(4, 4<<10, Allreduce, "linear"),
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
