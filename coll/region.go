package coll

import (
	"iter"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

const (
	// segmentBytes is how much of a long vector is worked on at a time: little enough to stay in an L2 cache.
	segmentBytes = 512 << 10

	// ScratchLimit bounds the scratch of every reduction and every all-to-all, whatever the length of the message.
	// Only where that is less than one element per rank, plus one, may they take as much as that.
	ScratchLimit = 4 * segmentBytes
)

// A region is n contiguous bytes of a buffer.
type region struct {
	at schedule.Operand
	n  uint64
}

// scratch returns the i-th of a row of n-byte regions in scratch.
func scratch(i int, n uint64) region {
	return region{schedule.Operand{Slot: schedule.Scratch, Offset: uint64(i) * n}, n}
}

// A window selects up to n bytes of a region, from offset on.
type window struct{ offset, n uint64 }

// in returns the part of r inside w, which may be empty.
func (r region) in(w window) region {
	skip := min(w.offset, r.n)
	r.at.Offset += skip
	r.n = min(w.n, r.n-skip)
	return r
}

// windows cuts n bytes into pieces of at most step. No bytes make one empty piece, so that ranks still hear of each
// other's lengths. It stops once the schedule has failed, as by being too long.
func (g *group) windows(n, step uint64) iter.Seq[window] {
	return func(yield func(window) bool) {
		for offset := uint64(0); yield(window{offset, min(step, n-offset)}) && n-offset > step && !g.b.Failed(); {
			offset += step
		}
	}
}
