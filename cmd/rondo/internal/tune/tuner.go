package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/workload"
	"github.com/rondo-hpc/rondo/internal/workload/measure"
	"github.com/rondo-hpc/rondo/nbc"
)

// leastGain is the speed-up over the default that earns a rule.
const leastGain = 1.1

// A tuner is one rank's part in tuning. All ranks see the same times, so they decide alike.
type tuner struct {
	c     *nbc.Comm
	turns int
	slice time.Duration
	shape coll.Shape // what every call of this job shares
}

func (t *tuner) tune(ctx context.Context, ops []string, sizes []int, progress func(done, total int)) (*coll.Profile, error) {
	if err := t.survey(ctx); err != nil {
		return nil, err
	}
	ranks := uint64(t.c.Size())
	profile := &coll.Profile{Comment: fmt.Sprintf("Measured by rondo tune on %d ranks. Calls that match no rule get the default.", ranks)}
	for i, name := range ops {
		op, err := coll.ParseOp(name)
		if err != nil {
			return nil, err
		}
		cells := measure.Grid(measure.Cell{Window: 1}, []string{name}, sizes)
		cells = slices.DeleteFunc(cells, func(cell measure.Cell) bool { return !workload.Fits(cell, t.c.Size()) })
		winners := make([]*coll.Algorithm, len(cells))
		for j, cell := range cells {
			if winners[j], err = t.best(ctx, op, cell); err != nil {
				return nil, err
			}
			progress(i*len(sizes)+(j+1)*len(sizes)/len(cells), len(ops)*len(sizes))
		}
		for _, rule := range rules(winners, sizes, t.shapeOf(op, sizes[0]).Bytes() > 0) {
			rule.Fabric, rule.Ranks = t.shape.Fabric, coll.Range{Min: ranks, Max: ranks}
			profile.Rules = append(profile.Rules, rule)
		}
	}
	return profile, nil
}

// survey learns the job's links from the transports that an all-to-all uses.
func (t *tuner) survey(ctx context.Context) error {
	size := t.c.Size()
	if err := nbc.Ialltoallv(t.c, slices.Collect(slices.Chunk(make([]byte, size), 1)), slices.Collect(slices.Chunk(make([]byte, size), 1))).Wait(ctx); err != nil {
		return err
	}
	sent := t.c.Counters().BytesSent
	used := []uint64{sent["shm"], sent["tcp"], sent["verbs"] + sent["verbs-model"]}
	err := nbc.Iallreduce(t.c, used, used, nbc.Max).Wait(ctx)
	shm, tcp, verbs := used[0] > 0, used[1] > 0, used[2] > 0
	t.shape = coll.Shape{Size: size, Elem: measure.Elem, Commutative: true}
	if tcp {
		t.shape.Fabric = coll.Ethernet
	} else if verbs {
		t.shape.Fabric = coll.InfiniBand
	}
	if shm && (tcp || verbs) {
		t.shape.Hosts = make([]int, size) // Supports asks only whether there are hosts
	}
	return err
}

func (t *tuner) shapeOf(op coll.Op, bytes int) *coll.Shape {
	s := t.shape
	s.Op, s.Count = op, uint64(bytes/measure.Elem)
	s.RecvCounts = slices.Repeat([]uint64{s.Count}, s.Size)
	return &s
}

// best returns the algorithm that clearly beats the default in a cell, or nil.
// The best of many may be so by luck, so it must win a second race too.
func (t *tuner) best(ctx context.Context, op coll.Op, cell measure.Cell) (*coll.Algorithm, error) {
	shape := t.shapeOf(op, cell.Bytes)
	field := slices.DeleteFunc(slices.Clone(coll.Algorithms(op)), func(a *coll.Algorithm) bool { return !a.Supports(shape) })
	if len(field) < 2 {
		return nil, nil
	}
	for range 2 {
		nanos, err := t.race(ctx, cell, field)
		if err != nil {
			return nil, err
		}
		i := winner(nanos[0], nanos[1:])
		if i < 0 {
			return nil, nil
		}
		field = field[i : i+1]
	}
	return field[0], nil
}

// race times and checks the default, then each algorithm.
func (t *tuner) race(ctx context.Context, cell measure.Cell, field []*coll.Algorithm) (nanos [][]float64, err error) {
	comms := []*nbc.Comm{t.c}
	for _, a := range field {
		forced, useErr := t.c.UseAlgorithm(ctx, a.Op.String()+"="+a.Name)
		if useErr != nil {
			return nil, useErr
		}
		defer func() { err = errors.Join(err, forced.Close()) }()
		comms = append(comms, forced)
	}
	var timers []measure.Timer
	for _, c := range comms {
		w, newErr := workload.New(ctx, c, cell, workload.Options{})
		if newErr != nil {
			return nil, newErr
		}
		defer func() { err = errors.Join(err, w.Close()) }()
		if err := w.Check(ctx); err != nil {
			return nil, err
		}
		timers = append(timers, w.Timer(ctx))
	}
	return measure.Interleave(timers, t.turns, t.slice)
}

// winner returns the rival with the largest median gain, among those that gain
// leastGain and lose at most one turn in seven; or -1.
func winner(standard []float64, rivals [][]float64) int {
	best, bestGain := -1, leastGain
	for i, nanos := range rivals {
		gains := measure.Ratios(nanos, standard)
		slices.Sort(gains)
		if gain := measure.Median(gains); gain >= bestGain && gains[len(gains)/7] > 1 {
			best, bestGain = i, gain
		}
	}
	return best
}

// rules gives each winner the sizes nearer to its own than to the next one
// measured, and a factor of two past the ends. An operation that is not
// selected by size gets a rule only if one algorithm won throughout.
func rules(winners []*coll.Algorithm, sizes []int, bySize bool) []coll.Rule {
	if !bySize {
		if distinct := slices.Compact(slices.Clone(winners)); len(distinct) == 1 && distinct[0] != nil {
			return []coll.Rule{{Algorithm: distinct[0], Bytes: coll.Range{Max: coll.Unbounded}}}
		}
		return nil
	}
	var list []coll.Rule
	from := uint64(sizes[0] / 2)
	for i, a := range winners {
		to := 2 * uint64(sizes[i])
		if i+1 < len(sizes) {
			to = uint64(math.Sqrt(float64(sizes[i]) * float64(sizes[i+1])))
		}
		switch {
		case a == nil:
		case i > 0 && a == winners[i-1]:
			list[len(list)-1].Bytes.Max = to
		default:
			list = append(list, coll.Rule{Algorithm: a, Bytes: coll.Range{Min: from, Max: to}})
		}
		from = to + 1
	}
	return list
}
