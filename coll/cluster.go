package coll

import (
	"math/bits"
	"slices"
)

// A placement is how ranks lie on hosts, as far as the estimates care: hosts take turns to hold a run of ranks.
type placement struct {
	hosts, runs int64 // both the number of ranks where the hosts are not known
	periodic    bool  // the hosts always take their turns in the same order
}

// placementOf counts labels in a fixed table so as not to allocate, and so may miss some among thousands.
func placementOf(s *Shape) placement {
	labels := s.Hosts
	if labels == nil {
		return placement{hosts: int64(s.Size), runs: int64(s.Size)}
	}
	const slots = 4093 // a prime, for labels that are multiples of something
	var seen [slots/64 + 1]uint64
	var hosts, runs int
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
	period := min((len(labels)+runs-1)/runs*hosts, len(labels))
	return placement{int64(hosts), int64(runs), slices.Equal(labels[period:], labels[:len(labels)-period])}
}

// The rest of this file estimates the patterns that ignore hosts, where the ranks of a host share its port and reach
// each other through shared memory.

// clustered reports whether some ranks are closer than others.
func (m model) clustered() bool { return m.hosts > 1 && m.hosts < m.p }

func (m model) perHost() int64 { return ceilDiv(m.p, m.hosts) }
func (m model) run() int64     { return ceilDiv(m.p, m.runs) }

// period is the distance between a host's turns.
func (m model) period() int64 {
	if !m.periodic {
		return m.p
	}
	return min(m.run()*m.hosts, m.p)
}

// crossing returns how many of a host's ranks have the rank d further on on another host.
func (m model) crossing(d int64) int64 {
	d %= m.period()
	wrapping := min(m.p%m.period(), 1) // an unfinished last turn puts the ranks that go round the end out of step
	return max(ceilDiv(m.perHost()*min(d, m.period()-d, m.run()), m.run()), wrapping)
}

// port is the time for which a message occupies a host's port.
func (m model) port() int64 { return max(m.n*m.PerByte, m.Gap) }

// burst is the time of a round in which so many of each host's ranks send to another host, and the rest within it.
func (m model) burst(crossing int64) (t int64) {
	if crossing < m.perHost() {
		t = m.within().hop()
	}
	if crossing > 0 {
		t = max(t, m.hop()+(crossing-1)*m.port())
	}
	return t
}

// shift is the time of one of several rounds in which every rank sends d further on, with d doubling. The short
// distances add up to less than a run, so no path through the job waits for the network in all of those rounds.
func (m model) shift(d, crossing int64) int64 {
	if 2*d < m.run() {
		return max(m.burst(0), m.Overhead+crossing*m.port())
	}
	return m.burst(crossing)
}

// mixedFan is the time of one rank's messages to or from others, while so many ranks of its host do likewise.
func (m model) mixedFan(remote, local, sharers int64) (t int64) {
	if remote > 0 {
		t = max(m.fan(remote), m.hop()+(remote*sharers-1)*m.port())
	}
	switch near := m.within(); {
	case local == 0:
		return t
	case m.Reduce > 0:
		return max(t+local*near.spacing(), near.fan(local))
	default:
		return max(t, near.fan(local)+remote*m.Overhead)
	}
}

// clusterTree sums a tree's levels. A message holds one block, or else a block for each rank of the subtree.
func (m model) clusterTree(radix int64, perRank bool) (t int64) {
	for span, senders := m.p, int64(1); span > 1; {
		parts := min(radix, span)
		part, level := ceilDiv(span, parts), m
		if perRank {
			part = span / parts // the root's larger part is done meanwhile
			level.n *= part
		}
		var remote int64
		for child := int64(1); child < parts; child++ {
			if child*part%m.period() >= m.run() {
				remote++
			}
		}
		if remote == 0 && m.run()%span != 0 && m.run() > 1 && 2*span > m.run() {
			remote = 1 // some subtree straddles two hosts
		}
		sendingHosts := min(m.hosts, m.period()/gcd(m.period(), span))
		t += level.mixedFan(remote, parts-1-remote, ceilDiv(senders, sendingHosts))
		span, senders = part, senders*parts
	}
	if perRank { // every other host's blocks pass the root's port
		t = max(t, m.of((m.p-m.perHost())*m.n).hop()+m.within().hop())
	}
	return t
}

func (m model) clusterDisseminate(radix int64) (t int64) {
	for heard := int64(1); heard < m.p; heard *= radix {
		var peers, crossing int64
		for d := heard; d < min(heard*radix, m.p); d += heard {
			peers, crossing = peers+min(m.crossing(d), 1), crossing+m.crossing(d)
		}
		if t += m.burst(crossing); peers > 1 {
			t += max(m.exchange(peers)-m.burst(crossing), 0)
		}
	}
	return t
}

// clusterExchange is the time for every rank to send to every other at once.
func (m model) clusterExchange() int64 {
	near, far := m.perHost()-1, m.p-m.perHost()
	// Messages from a run of ranks reach their last receiver together.
	bunched := (m.run() - 1) * m.intake() / m.hosts
	return max(m.mixedFan(far, near, m.perHost())+bunched, m.exchange(far)+near*2*m.within().Overhead)
}

func (m model) clusterPairwise() int64 {
	near, far := m.perHost()-1, m.p-m.perHost()
	if m.run() == 1 {
		return far*m.burst(m.perHost()) + near*m.burst(0)
	}
	return (m.p - 1) * m.burst(ceilDiv(m.perHost()*far, m.p-1))
}

func (m model) clusterCirculant() (t int64) {
	for want := m.p; want > 1; want = ceilDiv(want, 2) {
		held := ceilDiv(want, 2)
		t += m.of((want-held)*m.n).shift(held, m.crossing(held))
	}
	return t
}

// clusterShifts is the time of rounds in which every rank sends twice as far as in the last.
func (m model) clusterShifts() (t int64) {
	for d := int64(1); d < m.p; d *= 2 {
		t += m.shift(d, m.crossing(d))
	}
	return t
}

// clusterDoubling swaps within aligned blocks of ranks. Pairing off the ranks beyond a power of two spoils that.
func (m model) clusterDoubling() (t int64) {
	if !m.powerOfTwo() {
		return m.clusterShifts() + m.burst(m.crossing(1))/2
	}
	for d := int64(1); d < m.p; d *= 2 {
		if m.run()%(2*d) == 0 {
			t += m.burst(0)
		} else {
			t += m.burst(m.crossing(d))
		}
	}
	return t
}

// clusterScan's data flows one way, so each change of host at least halves the runs that a path has left.
func (m model) clusterScan() (t int64) {
	changes := bits.Len64(uint64(m.runs)) - 1
	for d := int64(1) << (m.log() - 1); d > 0; d /= 2 {
		crossing := m.crossing(d)
		if m.runs > m.hosts { // the last ranks of every host have nobody to send to
			crossing = ceilDiv(crossing*(m.p-d), m.p)
		}
		if t += m.shift(d, crossing); crossing == 0 || 2*d < m.run() {
			continue
		}
		if changes--; changes < 0 {
			t -= m.Latency + m.Overhead
		}
	}
	return t
}

// scanSharers is how many whole fans to the other hosts the busiest port carries in a linear scan.
func (m model) scanSharers() int64 {
	if m.runs > m.hosts {
		return m.perHost()/2 + 1
	}
	return m.perHost()
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
