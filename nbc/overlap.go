package nbc

import (
	"cmp"
	"slices"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// plainlyApart recognises the usual case quickly: destinations in ascending order, and
// no source among them.
func plainlyApart(dst, src []engine.Buffer) bool {
	var start, end uintptr
	for i := range dst {
		b := dst[i].Bytes
		if len(b) == 0 {
			continue
		}
		if memory.Address(b) < end {
			return false
		}
		if end == 0 {
			start = memory.Address(b)
		}
		end = memory.Address(b) + uintptr(len(b))
	}
	for i := range src {
		if b := src[i].Bytes; memory.Address(b) < end && memory.Address(b)+uintptr(len(b)) > start {
			return false
		}
	}
	return true
}

// overlapFinder looks for a written buffer that shares a byte with another. It
// keeps its memory from call to call.
type overlapFinder struct{ spans, open []span }

// span is the addresses from a buffer's first byte to its last.
type span struct {
	start, end uintptr
	index      int
	written    bool
}

func (f *overlapFinder) reset() { f.spans = f.spans[:0] }

func (f *overlapFinder) add(buffers []engine.Buffer, index int, written bool) {
	if b := buffers[index].Bytes; len(b) > 0 {
		f.spans = append(f.spans, span{memory.Address(b), memory.Address(b) + uintptr(len(b)), index, written})
	}
}

// find returns the indices of two such buffers among those added, lowest first.
func (f *overlapFinder) find(buffers []engine.Buffer) (a, b int, found bool) {
	slices.SortFunc(f.spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	f.open = f.open[:0]
	for _, s := range f.spans {
		still := f.open[:0]
		for _, earlier := range f.open {
			if earlier.end <= s.start {
				continue
			}
			if (s.written || earlier.written) && share(&buffers[earlier.index], &buffers[s.index]) {
				return min(s.index, earlier.index), max(s.index, earlier.index), true
			}
			still = append(still, earlier)
		}
		f.open = append(still, s) //nolint:gocritic // still is f.open, filtered in place
	}
	return 0, 0, false
}

// share reports whether two buffers have a byte in common. b starts within a's span.
func share(a, b *engine.Buffer) bool {
	if a.Block == 0 {
		return true
	}
	block, stride := b.Block, b.Stride
	if block == 0 {
		block, stride = len(b.Bytes), len(b.Bytes)
	}
	skip := int(memory.Address(b.Bytes) - memory.Address(a.Bytes))
	for start := skip; start < min(len(a.Bytes), skip+len(b.Bytes)); start += stride {
		if within := start % a.Stride; within < a.Block || within+block > a.Stride {
			return true
		}
		if stride%a.Stride == 0 {
			break // every further block falls in the same gap
		}
	}
	return false
}
