package workload

import (
	"context"
	"time"

	"github.com/rondo-hpc/rondo/internal/workload/measure"
	"github.com/rondo-hpc/rondo/nbc"
)

// maxOversleep is how many times the operation's length a sleep may last.
// Oversleeping lowers the share, and past this it would measure only the timer.
const maxOversleep = 3

// Overlap returns the share of a collective that hides behind a sleep of its
// own length, on the rank that hides least. The sleep stands for work that
// leaves a core free. Each turn times the collective alone, then with the
// sleep between start and wait; the result is the median over turns.
//
// It reports false if the system cannot sleep so briefly, and for Isend.
func (w *Workload) Overlap(ctx context.Context, turns int, slice time.Duration) (share float64, ok bool, err error) {
	if w.acknowledged {
		return 0, false, nil
	}
	alone := w.Timer(ctx)
	var (
		length    time.Duration
		times     int
		oversleep time.Duration
		shares    []float64
	)
	// The turns are those of a timer that also does the second measurement.
	_, err = measure.Interleave([]measure.Timer{func(n int) (time.Duration, error) {
		took, err := alone(n)
		if err != nil {
			return 0, err
		}
		// Sleeps last microseconds at least, however brief the collective.
		length, times = took/time.Duration(n), min(n, int(slice/(20*time.Microsecond))+1)
		slept, exposed, err := w.sleepThrough(ctx, times, length, &oversleep)
		if err != nil {
			return 0, err
		}
		worst := []float64{-hidden(length, slept, exposed), float64(slept) / float64(max(length, 1))}
		err = nbc.Iallreduce(w.c, worst, worst, nbc.Max).Wait(ctx)
		if worst[1] > maxOversleep {
			worst[0] = 1
		}
		shares = append(shares, -worst[0])
		return took, err
	}}, turns, slice)
	if err != nil {
		return 0, false, err
	}
	var valid []float64
	for _, share := range shares[len(shares)-turns:] {
		if share >= 0 {
			valid = append(valid, share)
		}
	}
	if 2*len(valid) <= turns {
		return 0, false, nil
	}
	return measure.Median(valid), true, nil
}

// hidden is the share of a collective that cost no time. A sleep that ran
// long gave it longer to hide, so the share is then of the sleep.
func hidden(length, slept, exposed time.Duration) float64 {
	return float64(max(0, length-exposed)) / float64(max(length, slept, 1))
}

// sleepThrough starts, sleeps and waits repeatedly. It returns the mean time
// really slept and the mean of all the rest. It learns how late sleeps end,
// and asks for that much less.
func (w *Workload) sleepThrough(ctx context.Context, times int, length time.Duration, oversleep *time.Duration) (slept, exposed time.Duration, err error) {
	if err := nbc.Ibarrier(w.c).Wait(ctx); err != nil {
		return 0, 0, err
	}
	begin := time.Now()
	for range times {
		if w.Fresh {
			w.produce()
		}
		w.startAll()
		ask, asleep := max(length-*oversleep, 1), time.Now()
		measure.Sleep(ask)
		nap := time.Since(asleep)
		slept += nap
		*oversleep += (min(nap-ask, length) - *oversleep) / 4
		if err := nbc.WaitAll(ctx, w.requests...); err != nil {
			return 0, 0, err
		}
		if w.Fresh {
			w.consume()
		}
		w.rotate()
	}
	n := time.Duration(times)
	return slept / n, (time.Since(begin) - slept) / n, nil
}
