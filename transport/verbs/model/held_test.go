package model

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/oracle"
	"github.com/rondo-hpc/rondo/nbc"
	"github.com/rondo-hpc/rondo/transport"
)

// trickle has one queue pair of a held fabric execute its oldest few requests,
// so that links overtake each other. It reports how many those were.
func trickle(f *Fabric, random *rand.Rand) (requests int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	waiting := slices.DeleteFunc(slices.Collect(maps.Keys(f.pairs)), func(number uint32) bool {
		return f.pairs[number].executed == f.pairs[number].rung
	})
	if len(waiting) == 0 {
		return 0
	}
	slices.Sort(waiting)
	q := f.pairs[waiting[random.IntN(len(waiting))]]
	rung, most := q.rung, 1<<random.IntN(5)
	for q.rung = q.executed; q.rung != rung && requests < most; requests++ {
		q.rung.blocks += control(q.unit(q.rung.blocks, 0)).blocks()
		q.rung.requests++
	}
	f.held = false
	q.run()
	f.held, q.rung = true, rung
	return requests
}

// runHeld runs a job on a fabric where no request executes when its doorbell rings.
func runHeld(t *testing.T, ranks int, f func(context.Context, *nbc.Comm) error) {
	fabric, random := New(Options{}), rand.New(rand.NewPCG(uint64(ranks), 0))
	fabric.Hold()
	transport.Register("held", fabric.Open)

	// The deadline turns a hang into an error that names its case.
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	wireCtx, cutWire := context.WithCancel(t.Context())
	var wire sync.WaitGroup
	late := 0
	wire.Go(func() {
		for wireCtx.Err() == nil {
			requests := trickle(fabric, random)
			if late += requests; requests == 0 || random.IntN(4) == 0 {
				runtime.Gosched()
			}
		}
	})
	err := nbc.Run(ctx, ranks, f, nbc.WithTransport("held"))
	cutWire()
	wire.Wait()
	require.NoError(t, err)
	counts := fabric.Counters()
	require.Positive(t, late)
	require.GreaterOrEqual(t, late, counts.Sends+counts.Writes, "some requests executed at once")
}

func TestOracleEveryOperationHeld(t *testing.T) {
	sizes := oracle.JobSizes[1:] // one rank posts nothing
	if testing.Short() {
		sizes = []int{3}
	}
	for _, ranks := range sizes {
		t.Run(fmt.Sprint(ranks), func(t *testing.T) { runHeld(t, ranks, oracle.EveryOperation) })
	}
}

func TestOracleEveryPlanHeld(t *testing.T) {
	jobs := oracle.PlanJobs
	if testing.Short() {
		jobs = jobs[:2]
	}
	for _, j := range jobs {
		if j.Ranks == 1 || j.Bytes > 256<<10 { // only shm treats longer blocks differently
			continue
		}
		t.Run(j.String(), func(t *testing.T) {
			runHeld(t, j.Ranks, func(ctx context.Context, c *nbc.Comm) error { return oracle.EveryPlan(ctx, c, j.Bytes) })
		})
	}
}
