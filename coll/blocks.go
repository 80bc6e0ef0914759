package coll

import (
	"math"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// blocks lays out one block for each member of a group, in order.
type blocks struct {
	base        schedule.Operand
	elem        uint64
	each, extra uint64   // without counts, blocks have each elements and the first extra have one more
	counts      []uint64 // elements per block
	separate    bool     // every block is a buffer of its own, from base's on
	from, to    uint64   // only these bytes of the packed blocks are visible, and base is where from lies

	// start's last answer, which makes a walk over blocks with counts take linear time.
	cursor   int
	cursorAt uint64
}

// equalBlocks lays out blocks of n bytes from base on.
func equalBlocks(base schedule.Operand, n uint64) blocks {
	return blocks{base: base, elem: 1, each: n, to: math.MaxUint64}
}

// countedBlocks packs blocks of the given numbers of elements from base on.
func countedBlocks(base schedule.Operand, counts []uint64, elem uint64) blocks {
	return blocks{base: base, elem: elem, counts: counts, to: math.MaxUint64}
}

// split divides r among g's members as evenly as whole elements allow.
func (g *group) split(r region) blocks {
	count, parts := r.n/g.elem, uint64(g.size)
	return blocks{base: r.at, elem: g.elem, each: count / parts, extra: count % parts, to: math.MaxUint64}
}

// start returns how many visible bytes precede block i.
func (v *blocks) start(i int) uint64 {
	elements := uint64(i)*v.each + min(uint64(i), v.extra)
	if v.counts != nil {
		for ; v.cursor < i; v.cursor++ {
			v.cursorAt += v.counts[v.cursor]
		}
		for ; v.cursor > i; v.cursor-- {
			v.cursorAt -= v.counts[v.cursor-1]
		}
		elements = v.cursorAt
	}
	return min(max(elements*v.elem, v.from), v.to) - v.from
}

func (v *blocks) block(i int) region { return v.span(span{i, i + 1}) }

// span returns the region that some blocks fill. Separate blocks can only be taken one at a time.
func (v *blocks) span(s span) region {
	if v.separate {
		return region{schedule.Operand{Slot: v.base.Slot + schedule.Slot(s.lo)}, v.counts[s.lo] * v.elem}
	}
	start := v.start(s.lo)
	return region{schedule.Operand{Slot: v.base.Slot, Offset: v.base.Offset + start}, v.start(s.hi) - start}
}

// longest returns the length of the longest block.
func (v *blocks) longest() uint64 {
	count := v.each + min(v.extra, 1)
	for _, c := range v.counts {
		count = max(count, c)
	}
	return count * v.elem
}

// in returns the same blocks with all but w's bytes of the whole cut away.
func (v *blocks) in(w window) blocks {
	cut := *v
	cut.base.Offset += w.offset
	cut.from, cut.to = w.offset, w.offset+w.n
	return cut
}

// inScratch returns blocks of the same lengths, packed so that block first begins the scratch.
func (v *blocks) inScratch(first int) blocks {
	moved := *v
	moved.separate = false
	moved.base = schedule.Operand{Slot: schedule.Scratch, Offset: -moved.start(first)}
	return moved
}

// A span is the members, or their blocks, from lo up to but not including hi.
type span struct{ lo, hi int }

func (s span) len() int { return s.hi - s.lo }

// around returns n members of a circle, from first on, as one span or as two if they pass the end.
func around(first, n, size int) (spans [2]span, used int) {
	if first+n <= size {
		return [2]span{{first, first + n}}, 1
	}
	return [2]span{{first, size}, {0, first + n - size}}, 2
}
