package measure

import (
	"math"
	"slices"
	"time"
)

// Defaults of the interleaved method.
const (
	Turns = 7
	Slice = 4 * time.Millisecond
)

// A Timer repeats an operation and returns how long the slowest rank took.
type Timer func(times int) (time.Duration, error)

// Interleave gives the timers slices in turn, and returns each one's
// nanoseconds per repetition in every turn. A machine's speed drifts, so only
// figures from the same turn can be compared.
//
// Every decision follows from what the timers return, so the ranks of a job
// stay in step if their timers return the same.
func Interleave(timers []Timer, turns int, slice time.Duration) ([][]float64, error) {
	times := make([]int, len(timers))
	run := func(i int) (float64, error) {
		took, err := timers[i](times[i])
		each := float64(max(took, 1)) / float64(times[i])
		// Grow by steps: a few repetitions can look far quicker than they are.
		times[i] = int(max(1, min(float64(slice)/each, 16*float64(times[i]), math.MaxInt32)))
		return each, err
	}
	for i := range timers {
		// A first run pays for page faults and connections, so one slow run proves nothing.
		times[i] = 1
		for settled := 0; settled < 2; {
			before := times[i]
			if _, err := run(i); err != nil {
				return nil, err
			}
			if times[i]/16 < before {
				settled++
			}
		}
	}
	nanos := make([][]float64, len(timers))
	for range turns {
		for i := range timers {
			each, err := run(i)
			if err != nil {
				return nil, err
			}
			nanos[i] = append(nanos[i], each)
		}
	}
	return nanos, nil
}

// Ratios returns, turn by turn, how many times faster ours was than theirs.
func Ratios(ours, theirs []float64) []float64 {
	ratios := make([]float64, len(ours))
	for turn := range ratios {
		ratios[turn] = theirs[turn] / ours[turn]
	}
	return ratios
}

// Median returns the middle of values, which must not be empty.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// GeoMean returns the geometric mean of values.
func GeoMean(values []float64) float64 {
	var logs float64
	for _, v := range values {
		logs += math.Log(v)
	}
	return math.Exp(logs / float64(len(values)))
}
