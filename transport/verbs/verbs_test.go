package verbs_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
	"github.com/rondo-hpc/rondo/transport/verbs"
	"github.com/rondo-hpc/rondo/transport/verbs/mlx5"
	"github.com/rondo-hpc/rondo/transport/verbs/model"
)

// side is one of two connected ranks. The model works on its caller's goroutine,
// so one goroutine can play both.
type side struct {
	*transporttest.Rank
	transport.Pinner
	link   transport.Link
	placer transport.Placer
}

func connect(t testing.TB, open transport.Opener) (a, b side) {
	ranks := transporttest.Open(t, open, 2, goroutines)
	var sides [2]side
	transporttest.Each(ranks, func(r *transporttest.Rank) {
		link := r.To(1 - r.ID)
		sides[r.ID] = side{r, r.Transport.(transport.Pinner), link, link.(transport.Placer)}
		r.Put(link, transport.Header{}, nil)
		r.Flush()
		r.Next(link)
		link.Release()
	})
	return sides[0], sides[1]
}

// pass moves one frame, and reports whether it arrived.
func pass(from, to side, body []byte) bool {
	from.link.Send(transport.Header{}, body)
	from.Flush()
	_, err := to.Poll()
	_, _, ok := to.link.Peek()
	if ok {
		to.link.Release()
	}
	return ok && err == nil
}

// place moves src to dst, and reports whether both ends took it.
func place(t *testing.T, from, to side, dst, src []byte) bool {
	token, ok := to.placer.Advertise(1, dst)
	if !ok {
		return false
	}
	require.True(t, from.placer.Place(2, token, src))
	for _, s := range []side{from, to} {
		for turns, placed := 0, false; !placed; turns++ {
			_, err := s.Poll()
			require.NoError(t, err)
			require.Less(t, turns, 10)
			_, placed = s.placer.Placed()
		}
	}
	require.True(t, bytes.Equal(src, dst))
	return true
}

func ones(n int) []byte { return bytes.Repeat([]byte{1}, n) }

// during returns how the counts of traffic grew.
func during(fabric *model.Fabric, f func()) model.Counters {
	a := fabric.Counters()
	f()
	b := fabric.Counters()
	return model.Counters{
		BlueFlames: b.BlueFlames - a.BlueFlames, Doorbells: b.Doorbells - a.Doorbells, Sends: b.Sends - a.Sends, Writes: b.Writes - a.Writes,
		Blocks: b.Blocks - a.Blocks, Signalled: b.Signalled - a.Signalled, Registrations: b.Registrations - a.Registrations,
	}
}

func TestSmallFrameIsOneBlueFlameWrite(t *testing.T) {
	fabric := model.New(model.Options{})
	a, b := connect(t, fabric.Open)
	for size, blocks := range map[int]int{0: 1, 20: 1, 21: 2, 212: 4} {
		body, ok := ones(size), true
		counts := during(fabric, func() {
			assert.Zero(t, testing.AllocsPerRun(159, func() { ok = ok && pass(a, b, body) && pass(b, a, body) }))
		})
		require.True(t, ok)
		assert.Equal(t, model.Counters{BlueFlames: 320, Blocks: 320 * blocks, Sends: 320, Signalled: 320 / 16}, counts)
	}
}

func TestBurstSharesOneDoorbell(t *testing.T) {
	fabric := model.New(model.Options{})
	a, _ := connect(t, fabric.Open)
	assert.Equal(t, model.Counters{Doorbells: 1, Sends: 8}, during(fabric, func() {
		for range 8 {
			a.link.Send(transport.Header{}, nil)
		}
		a.Flush()
	}))
}

func TestPlacementIsOneRequestWithNothingAfter(t *testing.T) {
	fabric := model.New(model.Options{})
	a, b := connect(t, fabric.Open)
	src, dst := ones(1<<20), make([]byte, 1<<20)
	transfers := func() {
		for range 100 {
			require.True(t, place(t, a, b, dst[5:70_000], src[5:70_000]))
		}
	}
	want := model.Counters{BlueFlames: 100, Blocks: 100, Writes: 100, Signalled: 100, Registrations: 200}
	assert.Equal(t, want, during(fabric, transfers), "an ordinary slice is registered each time")

	_, err := a.Pin(src)
	require.NoError(t, err)
	unpin := b.TryPin(dst)
	want.Registrations = 0
	assert.Equal(t, want, during(fabric, transfers))

	unpin()
	want.Registrations = 100
	assert.Equal(t, want, during(fabric, transfers))
}

func TestPlacementSplitsAtTheLargestMessage(t *testing.T) {
	fabric := model.New(model.Options{MaxMessage: 64 << 10})
	a, b := connect(t, fabric.Open)
	const size = 40<<16 + 1
	assert.Equal(t, 41, during(fabric, func() { require.True(t, place(t, a, b, make([]byte, size), ones(size))) }).Writes)
}

func TestTransferOutlastsAnotherOwnersPin(t *testing.T) {
	a, b := connect(t, model.New(model.Options{}).Open)
	dst := make([]byte, 100)
	unpin := b.TryPin(dst)
	token, _ := b.placer.Advertise(1, dst)
	unpin()
	require.True(t, a.placer.Place(1, token, ones(100)))
	a.Flush()
	assert.Equal(t, ones(100), dst)
}

func TestRevokeDrainsRequestsInFlight(t *testing.T) {
	fabric := model.New(model.Options{})
	a, b := connect(t, fabric.Open)
	dst := make([]byte, 100)
	token, _ := b.placer.Advertise(1, dst)
	resume := fabric.Hold()
	require.True(t, a.placer.Place(1, token, ones(100)))
	a.Flush()
	a.Revoke()
	resume()
	assert.Equal(t, make([]byte, 100), dst)
	assert.Equal(t, 1+64, fabric.Counters().Flushed, "the write and every receive")
}

func TestEverySyndromeBlamesThePeer(t *testing.T) {
	for _, status := range mlx5.Syndromes {
		fabric := model.New(model.Options{})
		a, b := connect(t, fabric.Open)
		fabric.Inject(status)
		require.False(t, pass(a, b, nil))
		require.False(t, a.Arm())
		_, err := a.Poll()
		var blame *transport.PeerError
		require.ErrorAs(t, err, &blame)
		assert.Equal(t, 1, blame.Peer)
		assert.ErrorIs(t, err, status)
	}
}

// Rank 0 talks to all of 64 ranks, then advertises until it is refused.
func TestSixtyFourRanksFitEightMiB(t *testing.T) {
	if os.Getpagesize() != 4096 {
		t.Skip("the stated bound is for pages of 4 KiB")
	}
	const size, limit = 64, 8 << 20
	fabric := model.New(model.Options{LockLimit: limit})
	ranks := transporttest.Open(t, fabric.Open, size, transport.Config{})
	require.Zero(t, fabric.Counters().QueuePairs, "before first use")
	transporttest.Each(ranks, func(r *transporttest.Rank) {
		if r.ID != 0 {
			r.Put(r.To(0), transport.Header{}, nil)
			return
		}
		for peer := 1; peer < size; peer++ {
			r.Next(r.To(peer))
		}
	})
	assert.Equal(t, 2*(size-1), fabric.Counters().QueuePairs)
	assert.LessOrEqual(t, fabric.Counters().PeakPinned, verbs.Pinned(size))
	assert.Less(t, verbs.Pinned(size), uint64(5<<20))

	placer, accepted := ranks[0].To(1).(transport.Placer), 0
	for id := range uint32(16) {
		if _, ok := placer.Advertise(id, make([]byte, 256<<10)); ok {
			accepted++
		}
	}
	assert.EqualValues(t, (limit-verbs.Pinned(size))/2/(256<<10), accepted)
	pinner := ranks[0].Transport.(transport.Pinner)
	assert.Nil(t, pinner.TryPin(make([]byte, 256<<10)))
	_, err := pinner.Pin(make([]byte, 1<<20))
	assert.NoError(t, err, "the budget leaves room for Pin")
	_, err = pinner.Pin(make([]byte, limit))
	assert.ErrorContains(t, err, "memlock")
}

func TestFailureToConnectWakesTheSleeper(t *testing.T) {
	const limit = 4 << 20
	fabric, woken := model.New(model.Options{LockLimit: limit}), false
	r := transporttest.Open(t, func(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
		if cfg.Rank == 0 {
			cfg.Wake = func() { woken = true }
		}
		return fabric.Open(ctx, cfg)
	}, 2, goroutines)[0]
	_, err := r.Transport.(transport.Pinner).Pin(make([]byte, limit-256<<10))
	require.NoError(t, err)
	require.True(t, r.Arm())
	require.False(t, r.To(1).Send(transport.Header{}, nil))
	assert.True(t, woken)
	_, err = r.Poll()
	assert.ErrorContains(t, err, "pinning buffers for rank 1")
	assert.ErrorContains(t, err, "memlock")
}

type elsewhere struct{ verbs.Device }

func (d elsewhere) Port() verbs.Port {
	port := d.Device.Port()
	port.Network = "another network"
	return port
}

// Rank 1 has the trouble, and ranks 0 and 2 keep their link.
func TestBothEndsLearnWhyThereIsNoLink(t *testing.T) {
	fabric := model.New(model.Options{})
	for reason, open := range map[string]func(verbs.Needs) (verbs.Device, error){
		"rank 1 cannot use RDMA: no device": func(verbs.Needs) (verbs.Device, error) { return nil, errors.New("no device") },
		"limit is 512 KiB: raise it":        model.New(model.Options{LockLimit: 512 << 10}).NewDevice,
		"largest message is 4096":           model.New(model.Options{MaxMessage: 4096}).NewDevice,
		"rank 1 on another network": func(n verbs.Needs) (verbs.Device, error) {
			d, err := fabric.NewDevice(n)
			return elsewhere{d}, err
		},
	} {
		ranks := transporttest.Open(t, func(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
			if cfg.Rank == 1 {
				return verbs.Open(ctx, cfg, open)
			}
			return fabric.Open(ctx, cfg)
		}, 3, goroutines)
		for _, rank := range []int{0, 1} {
			_, err := ranks[rank].Link(1 - rank)
			assert.ErrorContains(t, err, reason)
			_, err = ranks[rank].Poll()
			assert.NoError(t, err)
		}
		_, err := ranks[0].Link(2)
		assert.NoError(t, err)
	}
}

func BenchmarkFrameOnModel(b *testing.B) {
	x, y := connect(b, model.New(model.Options{}).Open)
	body := ones(8)
	for b.Loop() {
		pass(x, y, body)
		x, y = y, x
	}
}
