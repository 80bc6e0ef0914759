package workload

import (
	"context"
	"math"
	"time"

	"github.com/rondo-hpc/rondo/internal/workload/measure"
	"github.com/rondo-hpc/rondo/nbc"
)

// Time warms up, meets the other ranks, and returns how long this rank takes
// for that many windows, back to back and with the root rotating.
func (w *Workload) Time(ctx context.Context, times int) (time.Duration, error) {
	if err := w.warmUp(ctx, times); err != nil {
		return 0, err
	}
	begin := time.Now()
	err := w.repeat(ctx, times)
	return time.Since(begin), err
}

// Timer is Time for the slowest rank, so it returns the same on all.
func (w *Workload) Timer(ctx context.Context) measure.Timer {
	return func(times int) (time.Duration, error) {
		took, err := w.Time(ctx, times)
		if err != nil {
			return 0, err
		}
		slowest := []time.Duration{took}
		err = nbc.Iallreduce(w.c, slowest, slowest, nbc.Max).Wait(ctx)
		return slowest[0], err
	}
}

func (w *Workload) warmUp(ctx context.Context, times int) error {
	if err := w.repeat(ctx, times/8+1); err != nil {
		return err
	}
	return nbc.Ibarrier(w.c).Wait(ctx)
}

func (w *Workload) repeat(ctx context.Context, times int) error {
	for range times {
		if w.Fresh {
			w.produce()
		}
		if err := w.exchange(ctx); err != nil {
			return err
		}
		if w.Fresh {
			w.consume()
		}
		w.rotate()
	}
	return nil
}

func (w *Workload) rotate() {
	if w.root++; w.root == w.size {
		w.root = 0
	}
}

// exchange starts a window of operations and waits for them.
func (w *Workload) exchange(ctx context.Context) (err error) {
	if len(w.window) == 1 {
		err = w.start(&w.window[0], w.root).Wait(ctx)
	} else {
		w.startAll()
		err = nbc.WaitAll(ctx, w.requests...)
	}
	if w.acknowledged && err == nil {
		// This keeps a sender from running more than one window ahead.
		err = w.window[0].pass(nil, nil, secondHalf, firstHalf, acknowledgeTag).Wait(ctx)
	}
	return err
}

func (w *Workload) startAll() {
	for i := range w.window {
		w.requests[i] = w.start(&w.window[i], w.root)
	}
}

// produce writes a word in each cache line of the input.
func (w *Workload) produce() {
	if !w.is(w.gives) {
		return
	}
	if w.stamp++; w.stamp > 1000 {
		w.stamp = 0
	}
	for call := range w.window {
		src, word := w.window[call].src, w.stamp
		for i := 0; i < len(src); i += line {
			src[i] = word
		}
	}
}

// consume reads a word in each cache line of the output.
func (w *Workload) consume() {
	if !w.is(w.gets) {
		return
	}
	var bits uint32
	for call := range w.window {
		dst := w.window[call].dst
		for i := 0; i < len(dst); i += line {
			bits ^= math.Float32bits(dst[i])
		}
	}
	w.sink = bits
}
