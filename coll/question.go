package coll

import (
	"math"
	"math/bits"
	"sync"
)

// A question is all that the estimates know of a call.
type question struct {
	placement
	p, n        int64 // ranks, and Shape.Bytes rounded up
	op          Op
	fabric      Fabric
	commutative bool
}

// sizeBits is the precision of a question's size. Sizes within some 6% share an answer, so a program whose sizes
// keep changing seldom pays for the estimates.
const sizeBits = 5

func questionOf(s *Shape) question {
	// No choice changes beyond this length, and it keeps the estimates from overflowing.
	n := min(s.Bytes(), 1<<42>>ceilLog2(s.Size))
	dropped := uint64(1)<<max(bits.Len64(n)-sizeBits, 0) - 1
	return question{placementOf(s), int64(s.Size), int64((n + dropped) &^ dropped), s.Op, s.Fabric, s.Commutative}
}

// fastest returns the algorithm with the least estimate.
func (q *question) fastest() *Algorithm {
	m := newModel(q)
	// What supports this shape supports every call that asks q, as none has longer blocks.
	s := Shape{Op: q.op, Size: int(q.p), Elem: 1, Count: uint64(q.n), Commutative: q.commutative}
	byHosts := m
	if s.inRankOrder() {
		byHosts.hosts = m.runs
	}
	if byHosts.clustered() {
		s.Hosts = []int{}
	}
	best, least := registry[q.op][0], int64(math.MaxInt64)
	for _, a := range registry[q.op] {
		if !a.Supports(&s) {
			continue
		}
		view := m
		if a.HostAware() {
			view = byHosts
		}
		if t := a.estimate(view); t < least {
			best, least = a, t
		}
	}
	return best
}

// answers remembers recent questions, for every communicator of the process.
var answers [1024]struct {
	sync.Mutex
	question
	algorithm *Algorithm
}

// remembered is fastest, from memory if possible.
func (q *question) remembered() *Algorithm {
	// Neighbouring sizes get neighbouring places, so that one operation's never collide.
	shift := max(bits.Len64(uint64(q.n))-sizeBits, 0)
	size := int64(shift)<<(sizeBits-1) + q.n>>shift
	a := &answers[(size+331*int64(q.op)+61*q.p)%int64(len(answers))]
	a.Lock()
	defer a.Unlock()
	if a.question != *q {
		a.question, a.algorithm = *q, q.fastest()
	}
	return a.algorithm
}
