package check

import (
	"cmp"
	"slices"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// An access is a range that a step reads or writes.
type access struct {
	schedule.Operand
	end    uint64
	index  int32
	writes bool
}

// checkRounds proves that no step writes what another of its round touches.
func (p *program) checkRounds() error {
	var accesses []access
	for round := range p.schedule.Rounds() {
		accesses = accesses[:0]
		for i := p.rounds[round]; i < p.rounds[round+1]; i++ {
			accesses = appendAccesses(accesses, step{p, i})
		}
		if a, b, found := findConflict(accesses); found {
			both := []step{{p, min(a.index, b.index)}, {p, max(a.index, b.index)}}
			return failure(ErrConflict, both, "both touch %s, and one writes it", b.Range(min(a.end, b.end)-b.Offset))
		}
	}
	return nil
}

// appendAccesses leaves out an input that is the step's own destination.
func appendAccesses(accesses []access, s step) []access {
	code := s.code()
	kind, n := code.Kind(), code.Len()
	if n == 0 {
		return accesses
	}
	add := func(o schedule.Operand, writes bool) {
		if writes || !kind.HasDst() || o != code.Dst() {
			accesses = append(accesses, access{o, o.Offset + n, s.index, writes})
		}
	}
	if kind.HasDst() {
		add(code.Dst(), true)
	}
	if kind.HasSrc() {
		add(code.Src(), false)
	}
	if kind == schedule.Reduce {
		add(code.Src2(), false)
	}
	return accesses
}

// findConflict sweeps each slot upwards. Of the two it returns, b starts no lower.
func findConflict(accesses []access) (a, b access, found bool) {
	slices.SortFunc(accesses, func(a, b access) int {
		return cmp.Or(cmp.Compare(a.Slot, b.Slot), cmp.Compare(a.Offset, b.Offset))
	})
	var furthest, lastWrite access
	for _, next := range accesses {
		if next.Slot != furthest.Slot {
			furthest, lastWrite = access{}, access{}
		}
		if next.Offset < lastWrite.end {
			return lastWrite, next, true
		}
		if next.writes {
			if next.Offset < furthest.end {
				return furthest, next, true
			}
			lastWrite = next
		}
		if next.end > furthest.end {
			furthest = next
		}
	}
	return a, b, false
}
