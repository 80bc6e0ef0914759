package workload

import (
	"context"
	"fmt"
)

// poison is no input's value and no sum of them.
const poison = -1

// value is an element of a rank's input: a whole number below 1024, so that
// sums are exact in any order.
func value(rank, call, i int) float32 {
	return float32((uint32(i) + uint32(rank)*40503 + uint32(call)*7919) * 2654435761 >> 22)
}

func (w *Workload) fill() {
	for call, a := range w.window {
		for i := range a.dst {
			a.dst[i] = poison
		}
		if w.src == same && !w.is(w.gives) {
			continue
		}
		for i := range a.src {
			a.src[i] = value(w.rank, call, i)
		}
	}
}

// Check runs one window on refilled buffers, and compares every element of the results.
func (w *Workload) Check(ctx context.Context) error {
	w.fill()
	if err := w.exchange(ctx); err != nil || !w.is(w.gets) {
		return err
	}
	for call, a := range w.window {
		for j, block := range a.dsts {
			o := w.from(w.place, j)
			if o.lo == o.hi {
				continue // rank 0 of an exscan has no result
			}
			for i, got := range block {
				var want float32
				for rank := o.lo; rank < o.hi; rank++ {
					want += value(rank, call, o.block*len(block)+i)
				}
				if got != want {
					return fmt.Errorf("%s: wrong result on rank %d: element %d of block %d is %g, not %g", w.Cell, w.rank, i, j, got, want)
				}
			}
		}
	}
	return nil
}
