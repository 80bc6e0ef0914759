package verbs_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/verbs/model"
)

const rounds = 200

// ownFabric returns one that "verbs-model" stands for until the test ends.
func ownFabric(t *testing.T) *model.Fabric {
	fabric, usual := model.New(model.Options{}), transport.Registered("verbs-model")
	transport.Register("verbs-model", fabric.Open)
	t.Cleanup(func() { transport.Register("verbs-model", usual) })
	return fabric
}

// pingPong has two ranks pass a buffer to and fro through nbc. Once they are
// warm, it counts the traffic and the allocations of 2*rounds messages.
func pingPong(t *testing.T, buffer func(*nbc.Comm) ([]byte, error)) (counts model.Counters, allocations uint64) {
	fabric := ownFabric(t)

	counted := make(chan struct{})
	require.NoError(t, nbc.Run(t.Context(), 2, func(ctx context.Context, c *nbc.Comm) error {
		buf, err := buffer(c)
		play := func() {
			for turn := 0; turn < 2*rounds && err == nil; turn++ {
				if turn%2 == c.Rank() {
					buf[len(buf)-1] = byte(turn)
					err = nbc.Isend(c, buf, 1-c.Rank(), 0).Wait(ctx)
				} else if err = nbc.Irecv(c, buf, 1-c.Rank(), 0).Wait(ctx); err == nil && buf[len(buf)-1] != byte(turn) {
					err = errors.New("wrong data")
				}
			}
		}
		play()
		if c.Rank() == 1 {
			play()
			select { // closing would add traffic
			case <-counted:
			case <-ctx.Done():
			}
			return err
		}
		defer close(counted)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		counts = during(fabric, play)
		runtime.ReadMemStats(&after)
		allocations = after.Mallocs - before.Mallocs
		return err
	}, nbc.WithTransport("verbs-model")))
	return counts, allocations
}

// The engine adds a few frames of its own: credit, and questions if a wait is long.
const fewMore = rounds / 4

func TestSmallMessageThroughNBCIsOneBlueFlameWrite(t *testing.T) {
	counts, allocations := pingPong(t, func(*nbc.Comm) ([]byte, error) { return make([]byte, 8), nil })
	assert.InDelta(t, 2*rounds, counts.BlueFlames, fewMore)
	assert.InDelta(t, 2*rounds, counts.Blocks, fewMore)
	assert.InDelta(t, 2*rounds, counts.Sends+counts.Writes, fewMore)
	assert.Less(t, allocations, uint64(rounds/2), "in the whole process, which is not quite still")
}

func TestLargeMessageThroughNBCIsOneWrite(t *testing.T) {
	counts, allocations := pingPong(t, func(c *nbc.Comm) ([]byte, error) {
		buf, err := nbc.Make[byte](c, 100_000)
		t.Cleanup(func() { nbc.Free(buf) })
		return buf, err
	})
	assert.Equal(t, 2*rounds, counts.Writes)
	assert.InDelta(t, 2*2*rounds, counts.Sends, fewMore, "an offer and a token before each write, and nothing after")
	assert.Zero(t, counts.Registrations)
	assert.Less(t, allocations, uint64(rounds/2))
}

func TestPlanRegistersOnceAndLaterSendsOneNoticeAndOneWrite(t *testing.T) {
	const size = 100_000
	fabric := ownFabric(t)
	require.NoError(t, nbc.Run(t.Context(), 2, func(ctx context.Context, c *nbc.Comm) error {
		var firstPeak uint64
		for i := range 5 {
			buf := make([]byte, size)
			plan, err := nbc.Prepare(ctx, c, func(c *nbc.Comm) { nbc.Ibcast(c, buf, 0) })
			require.NoError(t, err)
			require.NoError(t, nbc.WaitAll(ctx, plan.Start(), nbc.Ibarrier(c)))
			counts := during(fabric, func() {
				for range rounds {
					require.NoError(t, plan.Start().Wait(ctx))
				}
			})
			if c.Rank() == 1 { // nothing of these runs happens without it
				assert.Equal(t, rounds, counts.Writes)
				assert.InDelta(t, rounds, counts.Sends, fewMore)
				assert.Zero(t, counts.Registrations)
			}
			plan.Free()
			require.NoError(t, nbc.Ibarrier(c).Wait(ctx))
			if i == 0 {
				firstPeak = fabric.Counters().PeakPinned
			}
		}
		assert.Less(t, fabric.Counters().PeakPinned, firstPeak+size, "Free leaves buffers registered")
		return nil
	}, nbc.WithTransport("verbs-model")))
}

// This opens a job, connects every pair of ranks and closes it.
func BenchmarkAlltoallOf33OnModel(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, nbc.Run(b.Context(), 33, func(ctx context.Context, c *nbc.Comm) error {
			return nbc.Ialltoall(c, make([]byte, 33<<10), make([]byte, 33<<10)).Wait(ctx)
		}, nbc.WithTransport("verbs-model")))
	}
}
