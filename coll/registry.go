package coll

// registry lists every operation's algorithms. The first supports every shape, and the earlier wins a tie.
var registry = func() (all [NumOps][]*Algorithm) {
	var ops []Op
	of := func(these ...Op) { ops = these }
	add := func(name string, compile compiler, estimate estimator, traits trait) {
		for _, op := range ops {
			all[op] = append(all[op], &Algorithm{op, name, op.String() + "/" + name, compile, estimate, traits})
		}
	}

	of(Barrier)
	add("linear", barrierByDissemination(flat), model.linearAllgather, 0)
	add("dissemination", barrierByDissemination(binomial), withRadix(model.disseminate, binomial), 0)
	add("knomial", barrierByDissemination(knomial), withRadix(model.disseminate, knomial), 0)
	add("star", barrierByStar, model.star, 0)
	add("hosts", barrierByHosts, model.hostsBarrier, hostAware)

	of(Bcast)
	add("linear", bcastByTree(flat), withRadix(model.treeBcast, flat), 0)
	add("binomial", bcastByTree(binomial), withRadix(model.treeBcast, binomial), 0)
	add("knomial", bcastByTree(knomial), withRadix(model.treeBcast, knomial), 0)
	add("scatter-allgather", bcastByScatterAllgather, model.scatterAllgather, 0)
	add("chain", bcastByChain, model.chain, 0)
	add("hosts-binomial", bcastByHosts(bcastWithRadix(binomial)), hostsBcast(withRadix(model.treeBcast, binomial)), hostAware)
	add("hosts-knomial", bcastByHosts(bcastWithRadix(knomial)), hostsBcast(withRadix(model.treeBcast, knomial)), hostAware)
	add("hosts-scatter-allgather", bcastByHosts((*group).scatterAllgather), hostsBcast(model.scatterAllgather), hostAware)

	of(Gather, Gatherv)
	add("linear", gatherByTree(flat), model.linearScatter, 0)
	of(Gather)
	add("binomial", gatherByTree(binomial), model.binomialScatter, 0)

	of(Scatter, Scatterv)
	add("linear", scatterByTree(flat), model.linearScatter, 0)
	of(Scatter)
	add("binomial", scatterByTree(binomial), model.binomialScatter, 0)

	of(Allgather, Allgatherv)
	add("linear", allgatherByLinear, model.linearAllgather, 0)
	add("bruck", allgatherByBruck, model.bruckAllgather, 0)
	add("ring", allgatherByRing, model.ring, 0)
	of(Allgather)
	add("hosts-bruck", allgatherByHosts, model.hostsAllgather, hostAware)

	of(Alltoall, Alltoallv, Alltoallw)
	add("linear", alltoallByLinear, model.linearAllgather, 0)
	add("pairwise", alltoallByPairwise, model.pairwise, 0)
	of(Alltoall)
	add("bruck", alltoallByBruck, model.bruckAlltoall, holdsBlocks)

	of(Reduce)
	add("linear", reduceByTree(flat), withRadix(model.treeReduce, flat), 0)
	add("binomial", reduceByTree(binomial), withRadix(model.treeReduce, binomial), 0)
	add("rabenseifner", reduceByRabenseifner, model.rabenseifnerReduce, reorders)
	add("hosts-binomial", reduceByHosts((*group).binomialReduce), hostsReduce(withRadix(model.treeReduce, binomial)), hostAware)
	add("hosts-rabenseifner", reduceByHosts((*group).rabenseifnerReduce), hostsReduce(model.rabenseifnerReduce), hostAware|reorders)

	of(Allreduce)
	add("doubling", allreduceByDoubling, model.doublingAllreduce, 0)
	add("linear", allreduceByLinear, model.linearFold, 0)
	add("star", allreduceByStar, model.star, 0)
	add("pairwise", allreduceByPairwise, model.pairwiseAllreduce, 0)
	add("two-round", allreduceByTwoRounds, model.twoRounds, 0)
	add("rabenseifner", allreduceByRabenseifner, model.rabenseifnerAllreduce, reorders)
	add("ring", allreduceByRing, model.ringAllreduce, reorders)
	add("hosts-doubling", allreduceByHosts((*group).doublingAllreduce, segmentBytes), hostsAllreduce(model.doublingAllreduce), hostAware)
	add("hosts-rabenseifner", allreduceByHosts((*group).rabenseifnerAllreduce, ScratchLimit), hostsAllreduce(model.rabenseifnerAllreduce), hostAware|reorders)

	of(ReduceScatter, ReduceScatterv)
	add("pairwise", reduceScatterByPairwise, model.pairwiseReduceScatter, 0)
	add("linear", reduceScatterByLinear, model.linearFold, 0)
	add("halving", reduceScatterByHalving, model.halvingReduceScatter, reorders)

	of(Scan)
	add("doubling", scanByDoubling, model.doublingScan, 0)
	add("chain", scanByChain, model.chain, 0)
	of(Exscan)
	add("doubling", exscanByDoubling, model.doublingScan, 0)
	add("chain", exscanByChain, model.chain, 0)
	of(Scan, Exscan)
	add("linear", scanByLinear, model.linearScan, 0)

	of(NeighborAllgather, NeighborAllgatherv, NeighborAlltoall, NeighborAlltoallv, NeighborAlltoallw)
	add("linear", neighborByLinear, nil, 0)
	return all
}()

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
