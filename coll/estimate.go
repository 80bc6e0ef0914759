package coll

// These estimates follow the patterns of the same names; cluster.go has their forms for ranks that share hosts. Tests
// compare the choices that they make with a simulation of the real schedules.

func withRadix(estimate func(m model, radix int64) int64, radix int64) estimator {
	return func(m model) int64 { return estimate(m, radix) }
}

func (m model) disseminate(radix int64) (t int64) {
	if m.clustered() {
		return m.clusterDisseminate(radix)
	}
	for heard := int64(1); heard < m.p; heard *= radix {
		t += m.exchange(min(radix, ceilDiv(m.p, heard)) - 1)
	}
	return t
}

func (m model) treeBcast(radix int64) int64 {
	if m.clustered() {
		return m.clusterTree(radix, false)
	}
	t, _ := m.trees(m.p, radix)
	return t
}

// trees returns the times of trees of p and of p+1 members: the subtrees of any one level have at most two sizes.
func (m model) trees(p, radix int64) (int64, int64) {
	if p == 1 {
		return 0, m.hop()
	}
	if p < radix {
		return m.fan(p - 1), m.fan(p)
	}
	small, large := m.trees(p/radix, radix)
	cut := func(larger int64) int64 {
		t := m.fan(radix-1) + small
		if larger > 0 { // the root's own part
			t = max(t, (radix-1)*m.spacing()+large)
		}
		if larger > 1 {
			t = max(t, m.fan(larger-1)+large)
		}
		return t
	}
	return cut(p % radix), cut(p%radix + 1)
}

// treeReduce pipelines its segments, at the pace of the root.
func (m model) treeReduce(radix int64) int64 {
	count, m := m.segments(segmentBytes)
	if m.clustered() {
		return count * m.treeBcast(radix)
	}
	var children int64
	for p := m.p; p > 1; p = ceilDiv(p, radix) {
		children += min(radix, p) - 1
	}
	return m.treeBcast(radix) + (count-1)*children*m.spacing()
}

func (m model) star() int64 {
	count, m := m.segments(segmentBytes)
	return count * (m.linearScatter() + m.moving().linearScatter())
}

func (m model) linearScatter() int64 {
	if m.clustered() {
		return m.mixedFan(m.p-m.perHost(), m.perHost()-1, 1)
	}
	return m.fan(m.p - 1)
}

func (m model) linearAllgather() int64 {
	if m.clustered() {
		return m.clusterExchange()
	}
	return m.exchange(m.p - 1)
}

func (m model) pairwise() int64 {
	if m.clustered() {
		return m.clusterPairwise()
	}
	return (m.p - 1) * m.hop()
}

// relay is the time for a message to pass from each rank to the next, which is often on the same host.
func (m model) relay() int64 {
	if !m.clustered() {
		return m.pairwise()
	}
	return (m.runs-1)*m.hop() + (m.p-m.runs)*m.within().hop()
}

// pace is the time between messages when every rank keeps sending to the next.
func (m model) pace() int64 {
	t := max(m.Overhead+m.n*m.PerByte, m.spacing(), 2*m.Overhead)
	if m.clustered() {
		t = max(t, m.crossing(1)*m.port())
		if m.run() > 1 {
			t = max(t, m.within().pace())
		}
	}
	return t
}

func (m model) ring() int64 {
	relay := m.relay()
	if m.clustered() && m.run() > 1 { // some block starts at the end of a run
		relay += m.hop() - m.within().hop()
	}
	return max(relay, m.hop()+(m.p-2)*m.pace())
}

// logarithmic is the time to move a block per other rank in so many rounds.
func (m model) logarithmic(rounds int64) int64 {
	return rounds*m.of(0).hop() + (m.p-1)*m.n*(m.PerByte+m.Reduce)
}

func (m model) binomialScatter() int64 {
	if m.clustered() {
		return m.clusterTree(binomial, true)
	}
	return m.logarithmic(int64(ceilLog2(int(m.p+1)) - 1))
}

// circulant allows for the runs of blocks that go as two messages.
func (m model) circulant() int64 {
	if m.clustered() {
		return m.clusterCirculant()
	}
	return m.logarithmic(m.log()) + max(m.log()-1, 0)*m.Overhead
}

func (m model) bruckAllgather() int64 {
	if m.op.Varying() {
		return m.circulant() + m.p*m.n*m.Copy
	}
	return m.circulant()
}

func (m model) bruckAlltoall() int64 {
	copies := (m.log() + 2) * m.p * m.n * m.Copy
	if m.clustered() {
		return m.of(m.p/2*m.n).clusterShifts() + copies
	}
	return m.log()*m.of(m.p/2*m.n).hop() + copies
}

// scatterAllgather's phases overlap a little, as the root waits for nobody.
func (m model) scatterAllgather() int64 {
	m = m.share()
	return m.binomialScatter() + m.circulant() - m.Overhead - min(m.Latency, m.n*m.PerByte)/2
}

// chain's first link is a full one, however short the last.
func (m model) chain() int64 {
	if m.n <= linkBytes {
		return m.relay()
	}
	count, rest := m.of(m.n - linkBytes).segments(linkBytes)
	return m.of(linkBytes).relay() + count*rest.pace()
}

func (m model) rabenseifner(collect estimator) int64 {
	count, m := m.segments(min(m.p*segmentBytes, ScratchLimit))
	return count * (m.share().circulant() + collect(m.share().moving()))
}

func (m model) rabenseifnerReduce() int64 { return m.rabenseifner(model.binomialScatter) }

func (m model) rabenseifnerAllreduce() int64 { return m.rabenseifner(model.circulant) }

// halvingReduceScatter takes the whole vector in windows. Beyond one, ranks own unequal parts of each.
func (m model) halvingReduceScatter() int64 {
	windows := ceilDiv(m.p*m.n, ScratchLimit)
	if windows <= 1 {
		return m.circulant()
	}
	if m.clustered() {
		// The hosts' ports are busier than with one window only if some host owns no part of each.
		owners := ceilDiv(ceilDiv(m.p, windows), m.run())
		near := m.within()
		near.p = m.p
		return m.circulant()*int64(ceilLog2(int(ceilDiv(m.hosts, owners)))+1) + near.halvingReduceScatter() - near.circulant()
	}
	return windows*m.of(0).circulant() + m.circulant()*(int64(ceilLog2(int(windows)))+1)
}

func (m model) doublingAllreduce() int64 {
	count, m := m.segments(segmentBytes)
	if m.clustered() {
		return count * m.clusterDoubling()
	}
	if m.powerOfTwo() {
		return count * m.log() * m.hop()
	}
	// The paired ranks start a hop late and end with one more, but find the others' messages waiting.
	rounds := m.log() - 1
	amongPairs := int64(ceilLog2(int(m.p - 1<<rounds)))
	paired := amongPairs*m.hop() + (rounds-amongPairs)*max(m.spacing(), m.Overhead+m.intake()) + m.moving().hop()
	return count * (m.hop() + max(rounds*m.hop(), paired))
}

// doublingScan's last round, where it is not full, reads from ranks that finished early.
func (m model) doublingScan() int64 {
	count, m := m.segments(segmentBytes)
	if m.clustered() {
		if m.op == Exscan {
			return count * (m.moving().burst(m.crossing(1)) + m.clusterScan())
		}
		return count * m.clusterScan()
	}
	var shift int64
	if m.op == Exscan {
		shift = m.moving().hop()
		m.p--
	}
	rounds := m.log() * m.hop()
	if !m.powerOfTwo() {
		rounds += m.spacing() - m.hop()
	}
	return count * (shift + rounds)
}

// linearFold reduces after the round in which it receives.
func (m model) linearFold() int64 {
	count, m := m.segments(min(segmentBytes, ScratchLimit/m.p))
	return count * (m.moving().linearAllgather() + (m.p-1)*m.n*m.Reduce)
}

func (m model) linearScan() int64 {
	count, m := m.segments(min(segmentBytes, ScratchLimit/m.p))
	reductions := m.p - 1
	if m.op == Exscan || m.p > 2 { // a scan's first is done while the next message arrives
		reductions--
	}
	sending := m.moving().fan(m.p - 1)
	if m.clustered() {
		sending = m.moving().mixedFan(m.p-m.perHost(), m.perHost()-1, m.scanSharers())
	}
	return count * (sending + reductions*m.n*m.Reduce)
}

func (m model) pairwiseReduceScatter() int64 {
	count, m := m.segments(segmentBytes)
	return count * m.pairwise()
}

func (m model) twoRounds() int64 {
	count, m := m.share().segments(min(segmentBytes, ScratchLimit/m.p))
	return count * (m.linearFold() + m.moving().linearAllgather())
}

func (m model) pairwiseAllreduce() int64 {
	count, m := m.share().segments(segmentBytes)
	return count * (m.pairwise() + m.moving().linearAllgather())
}

func (m model) ringAllreduce() int64 {
	count, m := m.share().segments(segmentBytes)
	return count * (m.ring() + m.moving().ring())
}

func (m model) hostsBarrier() int64 {
	return 2*m.within().treeBcast(knomial) + m.across().disseminate(knomial)
}

func (m model) hostsAllgather() int64 {
	within := m.within()
	return within.linearScatter() + m.across().of(within.p*m.n).circulant() + within.of(m.p*m.n).treeBcast(knomial)
}

func hostsBcast(across estimator) estimator {
	return func(m model) int64 { return across(m.across()) + m.within().treeBcast(knomial) }
}

func hostsReduce(across estimator) estimator {
	return func(m model) int64 { return m.within().treeReduce(knomial) + across(m.across()) }
}

func hostsAllreduce(across estimator) estimator {
	reduce := hostsReduce(across)
	return func(m model) int64 { return reduce(m) + m.within().moving().treeBcast(knomial) }
}
