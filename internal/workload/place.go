package workload

// A place is a rank's part in the next operation.
type place struct{ rank, size, root int }

func (p place) is(w who) bool {
	switch w {
	case root:
		return p.rank == p.root
	case others:
		return p.rank != p.root
	case firstHalf:
		return p.rank < p.size/2
	case secondHalf:
		return p.rank >= p.size/2 && p.rank < p.size/2*2
	}
	return true
}

func (p place) partner() int {
	if p.rank < p.size/2 {
		return p.rank + p.size/2
	}
	return p.rank - p.size/2
}

// sides returns the ranks before and after this one in a ring.
func (p place) sides() [2]int {
	return [2]int{(p.rank + p.size - 1) % p.size, (p.rank + 1) % p.size}
}

func (p place) blocks(e extent) int {
	return [...]int{none: 0, one: 1, each: p.size, sides: 2, same: 1}[e]
}
