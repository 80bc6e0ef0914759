// Package workload defines each operation once as something to time and to
// check, for the race, rondo bench and rondo tune.
package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/internal/workload/measure"
	"github.com/rondo-hpc/rondo/nbc"
)

const (
	page = 4096 / measure.Elem
	line = 64 / measure.Elem

	// MaxBuffer is the most bytes that a rank's inputs, or its outputs, may take.
	MaxBuffer int64 = 1<<31 - 1<<13
)

// Options choose among Rondo's ways to do the same work.
type Options struct {
	Make bool // take buffers from nbc.Make
	Plan bool // start a Plan instead of making the call
}

// A Workload is one rank's part in a cell. All ranks must make the same calls on it.
type Workload struct {
	measure.Cell
	operation
	place
	c        *nbc.Comm
	window   []args
	requests []nbc.Request
	cleanups []func() error

	acknowledged bool
	stamp        float32
	sink         uint32
}

// args are the arguments of one call, in every form that an operation might take them.
type args struct {
	c                  *nbc.Comm
	place              place
	dst, src           []float32
	dsts, srcs         [][]float32
	dstViews, srcViews []nbc.View
	counts             []int
	plans              []*nbc.Plan // by root
}

// New allocates and fills the buffers of a cell.
func New(ctx context.Context, c *nbc.Comm, cell measure.Cell, opts Options) (*Workload, error) {
	w := &Workload{Cell: cell, operation: operations[cell.Op], place: place{rank: c.Rank(), size: c.Size()}, c: c}
	w.acknowledged = cell.Op == measure.Isend
	if err := w.setUp(ctx, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", cell, err), w.Close())
	}
	return w, nil
}

// Fits reports whether a cell's buffers stay within MaxBuffer in a job of that many ranks.
func Fits(cell measure.Cell, ranks int) bool {
	op, p := operations[cell.Op], place{size: ranks}
	blocks := max(p.blocks(op.src), p.blocks(op.dst))
	return (float64(cell.Bytes)*float64(blocks)+line*measure.Elem)*float64(cell.Window) <= float64(MaxBuffer)
}

func (w *Workload) setUp(ctx context.Context, opts Options) error {
	switch {
	case w.start == nil:
		return errors.New("unknown operation")
	case w.Window < 1 || w.Bytes < 0 || w.Bytes%measure.Elem != 0 || (w.Bytes == 0) != (w.dst == none):
		return fmt.Errorf("cannot run a window of %d with blocks of %d bytes", w.Window, w.Bytes)
	case !Fits(w.Cell, w.size):
		return fmt.Errorf("a window of %d on %d ranks needs buffers of 2 GiB or more", w.Window, w.size)
	case w.acknowledged && w.size < 2:
		return errors.New("needs at least two ranks")
	case w.acknowledged && opts.Plan:
		return errors.New("has no Plan")
	}
	if w.dst == sides {
		before, after := w.sides()[0], w.sides()[1]
		ring, err := w.c.Graph(ctx, []int{before, after}, []int{after, before})
		if err != nil {
			return err
		}
		w.c, w.cleanups = ring, append(w.cleanups, ring.Close)
	}
	dsts, err := w.allocate(w.dst, 3, opts)
	srcs := dsts
	if err == nil && w.src != same {
		srcs, err = w.allocate(w.src, 1, opts)
	}
	if err != nil {
		return err
	}
	count := w.Bytes / measure.Elem
	counts := slices.Repeat([]int{count}, w.size)
	for i := range w.Window {
		a := args{c: w.c, place: w.place, dst: dsts[i], src: srcs[i], counts: counts}
		a.dsts, a.dstViews = cut(a.dst, count)
		a.srcs, a.srcViews = cut(a.src, count)
		w.window = append(w.window, a)
	}
	w.requests = make([]nbc.Request, w.Window)
	w.fill()
	if opts.Plan {
		return w.prepare(ctx)
	}
	return nil
}

// allocate returns a buffer for each call in the window, a whole number of
// cache lines apart. The first starts on a page, or skew elements past one if
// the cell is unaligned.
func (w *Workload) allocate(e extent, skew int, opts Options) ([][]float32, error) {
	length := w.blocks(e) * (w.Bytes / measure.Elem)
	stride := (length + line - 1) / line * line
	total := page + skew + stride*w.Window
	var whole []float32
	if opts.Make {
		var err error
		if whole, err = nbc.Make[float32](w.c, total); err != nil {
			return nil, err
		}
		w.cleanups = append(w.cleanups, func() error { nbc.Free(whole); return nil })
	} else {
		whole = make([]float32, total)
	}
	first := int(-memory.Address(memory.Bytes(whole)) / measure.Elem % page)
	if w.Unaligned {
		first += skew
	}
	buffers := make([][]float32, w.Window)
	for i := range buffers {
		buffers[i] = whole[first+i*stride:][:length]
	}
	return buffers, nil
}

func cut(buf []float32, count int) (blocks [][]float32, views []nbc.View) {
	for block := range slices.Chunk(buf, max(count, 1)) {
		blocks, views = append(blocks, block), append(views, nbc.Contiguous(block))
	}
	return blocks, views
}

// prepare replaces the calls with plans.
func (w *Workload) prepare(ctx context.Context) error {
	for i := range w.window {
		a := &w.window[i]
		for next := range w.size {
			if next > 0 && w.gives != root && w.gets != root {
				a.plans = append(a.plans, a.plans[0])
				continue
			}
			plan, err := nbc.Prepare(ctx, w.c, func(c *nbc.Comm) {
				recorded := *a
				recorded.c = c
				w.start(&recorded, next)
			})
			if err != nil {
				return err
			}
			a.plans = append(a.plans, plan)
			w.cleanups = append(w.cleanups, func() error { plan.Free(); return nil })
		}
	}
	w.start = func(a *args, root int) nbc.Request { return a.plans[root].Start() }
	return nil
}

// Close frees what New made.
func (w *Workload) Close() error {
	var err error
	for _, cleanup := range slices.Backward(w.cleanups) {
		err = errors.Join(err, cleanup())
	}
	w.cleanups, w.window = nil, nil
	return err
}

// Volume is the number of bytes in the larger of one call's input and output,
// on the rank that has most.
func (w *Workload) Volume() int {
	return w.Bytes * max(w.blocks(w.src), w.blocks(w.dst))
}
