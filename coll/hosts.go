package coll

import "slices"

// A hierarchy sorts the ranks into hosts, each with a leader. The host-aware algorithms run one flat pattern within
// each host and another among the leaders, so data crosses to a host only once.
type hierarchy struct {
	local   group // the ranks on this host
	inside  tree  // over local, with the leader at its root
	leaders group // only for a leader to use
	root    int   // the root's place among the leaders
	hostOf  []int // each rank's host, as a place among the leaders
}

// hierarchy makes root the leader of its host, and the lowest rank the leader of any other.
func (g *group) hierarchy(s *Shape, root int) hierarchy {
	h := hierarchy{local: *g, leaders: *g, hostOf: numberHosts(s)}
	h.root = h.hostOf[root]
	here := h.hostOf[g.me]
	leader := 0
	for rank, host := range h.hostOf {
		if host == len(h.leaders.ranks) {
			h.leaders.ranks = append(h.leaders.ranks, rank)
		}
		if host != here {
			continue
		}
		if rank == g.me {
			h.local.me = len(h.local.ranks)
		}
		if rank == root {
			leader = len(h.local.ranks)
		}
		h.local.ranks = append(h.local.ranks, rank)
	}
	h.leaders.ranks[h.root] = root
	h.leaders.me, h.leaders.size = here, len(h.leaders.ranks)
	h.local.size = len(h.local.ranks)
	h.inside = h.local.tree(leader, knomial)
	return h
}

// inRankOrder reports whether s reduces with an operator whose operands may not be reordered.
func (s *Shape) inRankOrder() bool { return s.Op.Reduces() && !s.Commutative }

// numberHosts numbers the hosts from 0, in the order of their lowest ranks. To keep rank order, each run of
// consecutive ranks on a host must count as a host of its own.
func numberHosts(s *Shape) []int {
	hostOf := make([]int, s.Size)
	numbers := map[int]int{}
	hosts := 0
	for rank, label := range s.Hosts {
		if rank > 0 && label == s.Hosts[rank-1] {
			hostOf[rank] = hostOf[rank-1]
			continue
		}
		number, seen := numbers[label]
		if !seen || s.inRankOrder() {
			number, numbers[label] = hosts, hosts
			hosts++
		}
		hostOf[rank] = number
	}
	return hostOf
}

func (h *hierarchy) leads() bool { return h.inside.isRoot() }

func barrierByHosts(g group, s *Shape) {
	h := g.hierarchy(s, 0)
	h.local.checkIn(h.inside)
	if h.leads() {
		h.leaders.disseminate(knomial)
	}
	h.local.treeBcast(h.inside, region{})
}

// bcastByHosts takes the broadcast to run among the leaders.
func bcastByHosts(across func(g *group, root int, buf region)) compiler {
	return func(g group, s *Shape) {
		h, buf := g.hierarchy(s, s.Root), s.single(0, nil)
		if h.leads() {
			across(&h.leaders, h.root, buf)
		}
		h.local.treeBcast(h.inside, buf)
	}
}

// reduceByHosts takes the reduction to run among the leaders.
func reduceByHosts(across func(g *group, root int, work, src region)) compiler {
	return func(g group, s *Shape) {
		h := g.hierarchy(s, s.Root)
		dst, src := s.vectors()
		for w := range g.windows(src.n, g.whole(ScratchLimit)) {
			work := s.accumulator(dst, w)
			if sum := h.local.treeSum(h.inside, work, src.in(w)); h.leads() {
				across(&h.leaders, h.root, work, sum)
			}
		}
	}
}

// allreduceByHosts takes the allreduce to run among the leaders, and how much of the vector to give it at a time.
func allreduceByHosts(across func(g *group, dst, src region), stretch uint64) compiler {
	return func(g group, s *Shape) {
		h := g.hierarchy(s, 0)
		dst, src := s.vectors()
		for w := range g.windows(src.n, g.whole(stretch)) {
			if sum := h.local.treeSum(h.inside, dst.in(w), src.in(w)); h.leads() {
				across(&h.leaders, dst.in(w), sum)
			}
			g.endRound()
			h.local.treeBcast(h.inside, dst.in(w))
		}
	}
}

// allgatherByHosts needs each host's blocks side by side. Where a host's ranks are not consecutive, the leaders
// gather in scratch and then sort the blocks into dst.
func allgatherByHosts(g group, s *Shape) {
	h := g.hierarchy(s, 0)
	dst, own := s.gathering()
	counts := make([]uint64, h.leaders.size)
	for _, host := range h.hostOf {
		counts[host]++
	}
	byHost := countedBlocks(dst.base, counts, own.n)
	scattered := !slices.IsSorted(h.hostOf)
	if scattered {
		byHost = byHost.inScratch(0)
	}
	ours := byHost.block(h.leaders.me)
	byRank := equalBlocks(ours.at, own.n)
	h.local.treeGather(h.inside, &byRank, own)
	if h.leads() {
		h.leaders.circulantAllgather(&byHost, ours, NoRank)
	}
	if h.leads() && scattered {
		unsorted := make([]window, h.leaders.size)
		for host := range unsorted {
			unsorted[host] = window{byHost.start(host), own.n}
		}
		gathered := byHost.span(span{0, h.leaders.size})
		for rank, host := range h.hostOf {
			g.copy(dst.block(rank), gathered.in(unsorted[host]))
			unsorted[host].offset += own.n
		}
		g.endRound()
	}
	h.local.treeBcast(h.inside, dst.span(span{0, g.size}))
}
