package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/rondo-hpc/rondo/nbc"
	_ "github.com/rondo-hpc/rondo/transport/verbs/model"
)

// mishap is what a seed decides about a job. Each is a subtest, so -run repeats it.
type mishap struct {
	script
	size, victim int
	moment       time.Duration
	*rand.Rand
}

// eachMishap runs several jobs at once, as many of them mostly wait.
func eachMishap(t *testing.T, transport string, atOnce int, check func(*testing.T, mishap)) {
	jobs := 24
	if testing.Short() {
		jobs = 8
	} else if os.Getenv("CI") == "true" {
		jobs = 200
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for seed := range uint64(jobs) {
		m := mishap{script: script{Play: randomCases, Seed: seed, Bytes: 1 << 20}, Rand: rand.New(rand.NewPCG(seed, 0))}
		m.size = 2 + m.IntN(4)
		m.victim = m.IntN(m.size)
		m.moment = time.Duration(m.Int64N(int64(50 * time.Millisecond >> m.IntN(6))))
		group.Go(func() error {
			t.Run(fmt.Sprint(transport, "/", seed), func(t *testing.T) { check(t, m) })
			return nil
		})
	}
	require.NoError(t, group.Wait())
}

func TestSeededFaultsOfProcesses(t *testing.T) {
	needProcesses(t)
	for _, transport := range processTransports {
		eachMishap(t, transport, 6, func(t *testing.T, m mishap) {
			s := setup{script: m.script, size: m.size, transport: transport}
			if m.Seed%10 == 9 {
				killWhileJoining(t, s, m)
				return
			}
			j := startUnderWay(t, s)
			time.Sleep(m.moment)
			j.strike([]fault{killed, stopped, aborted}[m.IntN(3)], m.victim)
		})
	}
}

// A rank that dies this early may never have been seen, so any error will do.
func killWhileJoining(t *testing.T, s setup, m mishap) {
	s.env = []string{"RONDO_JOIN_TIMEOUT=500ms"}
	j := start(t, s)
	time.Sleep(m.moment)
	j.signal(m.victim, syscall.SIGKILL)
	struck := time.Now()
	_, _ = j.end(m.victim)
	survivors := j.reports(m.victim)
	for _, r := range survivors {
		assert.NotEmpty(t, r.Err, "rank %d", r.Rank)
	}
	assert.Less(t, slowest(survivors, struck), prompt)
}

func TestSeededAbortsOfGoroutines(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	before := resources()
	for _, transport := range []string{"shm", "tcp", "verbs-model"} {
		eachMishap(t, transport, 1, func(t *testing.T, m mishap) {
			if testing.Short() {
				m.Bytes = 64 << 10
			}
			ctx, cancel := context.WithTimeout(t.Context(), hang)
			defer cancel()
			reports := make([]report, m.size)
			var joined sync.WaitGroup
			joined.Add(m.size)
			err := nbc.Run(ctx, m.size, func(_ context.Context, c *nbc.Comm) error {
				a := &actor{script: m.script, comm: c, announce: joined.Done}
				if c.Rank() == m.victim {
					go func() {
						joined.Wait()
						time.Sleep(m.moment)
						c.Abort(errOrdered)
					}()
				}
				err := playRandomCases(ctx, a)
				reports[c.Rank()].setError(err)
				return err
			}, nbc.WithTransport(transport))
			require.ErrorIs(t, err, errOrdered)
			assertBlame(t, reports, nbc.ErrAborted, m.victim)
			for _, r := range reports {
				assert.False(t, r.Wrong, r.Err)
			}
		})
	}
	assert.Empty(t, slices.DeleteFunc(resources(), func(r string) bool { return slices.Contains(before, r) }))
}
