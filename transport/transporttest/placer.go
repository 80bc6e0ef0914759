package transporttest

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
)

// guard is the untouched margin round a destination. It is odd, as buffers
// need no alignment.
const guard = 61

func (r *Rank) placer() transport.Placer { return r.To(1 - r.ID).(transport.Placer) }

// tell sends a token, or the refusal to make one, to the other rank.
func (r *Rank) tell(token transport.Token, ok bool) {
	h := transport.Header{A: token.A, B: token.B}
	if ok {
		h.C = 1
	}
	r.Put(r.To(1-r.ID), h, nil)
	r.Flush()
}

// hear receives what the other rank tells.
func (r *Rank) hear() (transport.Token, bool) {
	link := r.To(1 - r.ID)
	h, _ := r.Next(link)
	link.Release()
	return transport.Token{A: h.A, B: h.B}, h.C == 1
}

// placeBothWays has each of two ranks advertise buffers of these sizes and fill
// the other's in the opposite order, with frames in between. Both use the same
// ids. It returns the number of placements that this rank received.
func (r *Rank) placeBothWays(alloc memory, sizes []int) (received int) {
	placer, n := r.placer(), len(sizes)
	dsts, srcs := make([][]byte, n), make([][]byte, n)
	tokens, offered := make([]transport.Token, n), make([]bool, n)
	pending := map[uint32]int{}
	dstID := func(i int) uint32 { return uint32(i) }
	srcID := func(i int) uint32 { return ^uint32(i) }
	for i, size := range sizes {
		dsts[i] = alloc(r, guard+size+guard)
		token, ok := placer.Advertise(dstID(i), dsts[i][guard:guard+size])
		if ok {
			pending[dstID(i)] = i
		}
		r.tell(token, ok)
		tokens[i], offered[i] = r.hear()
	}
	for i, size := range slices.Backward(sizes) {
		srcs[i] = alloc(r, 1+size)[1:]
		copy(srcs[i], payload(2*i+r.ID, size))
		ok := offered[i] && placer.Place(srcID(i), tokens[i], srcs[i])
		if ok {
			pending[srcID(i)] = i
		}
		r.tell(transport.Token{}, ok)
		_, advertised := pending[dstID(i)]
		if _, coming := r.hear(); advertised && !coming {
			placer.Withdraw(dstID(i))
			delete(pending, dstID(i))
		}
	}
	r.Until(func() bool {
		for id, ok := placer.Placed(); ok; id, ok = placer.Placed() {
			i, known := pending[id]
			require.True(r, known, "Placed returned %d, which is not unfinished", id)
			delete(pending, id)
			if id == srcID(i) {
				r.requireBytes(payload(2*i+r.ID, sizes[i]), srcs[i], "source", i)
				clear(srcs[i]) // it is ours again
				continue
			}
			want := slices.Concat(make([]byte, guard), payload(2*i+1-r.ID, sizes[i]), make([]byte, guard))
			r.requireBytes(want, dsts[i], "guarded destination", i)
			received++
		}
		return len(pending) == 0
	})
	r.greet(r.other())
	return received
}

func (s suite) place(t *testing.T) {
	eachMemory[transport.Placer](t, s, func(ranks []*Rank, alloc memory) bool {
		var received atomic.Int64
		Each(ranks, func(r *Rank) {
			limits := r.other().Limits()
			for _, size := range []int{1, 7, 4096, limits.Body, limits.Eager + 1, 1<<20 + 3, scaled(maxPayload, 2<<20)} {
				received.Add(int64(r.placeBothWays(alloc, []int{size})))
			}
		})
		return received.Load() > 0
	})
}

func (s suite) placeMany(t *testing.T) {
	eachMemory[transport.Placer](t, s, func(ranks []*Rank, alloc memory) bool {
		var received atomic.Int64
		Each(ranks, func(r *Rank) {
			sizes := slices.Repeat([]int{70_000, 1, 5000, 150_001}, scaled(20, 4))
			received.Add(int64(r.placeBothWays(alloc, sizes)))
		})
		return received.Load() > 0
	})
}

func (s suite) frameFollowsPlacement(t *testing.T) {
	eachMemory[transport.Placer](t, s, func(ranks []*Rank, alloc memory) bool {
		_, src, token, ok := offerToPlace(ranks, alloc)
		if !ok || !ranks[0].placer().Place(1, token, src) {
			return false
		}
		Each(ranks, func(r *Rank) {
			placed := func() bool { _, ok := r.placer().Placed(); return ok }
			if r.ID == 0 {
				r.Flush()
				r.Until(placed)
				r.tell(token, true)
			} else {
				r.hear()
				require.True(r, placed(), "the frame overtook the placement")
			}
			r.greet(r.other())
		})
		return true
	})
}

// Withdraw frees the id and whatever else Advertise took, and reports nothing.
func (s suite) withdraw(t *testing.T) {
	const size = 256 << 10
	eachMemory[transport.Placer](t, s, func(ranks []*Rank, alloc memory) bool {
		var accepted atomic.Bool
		Each(ranks, func(r *Rank) {
			placer, dst := r.placer(), alloc(r, size)
			for try := range scaled(5000, 100) {
				_, ok := placer.Advertise(0, dst)
				if !ok {
					require.Zero(r, try, "Advertise ran out, although every buffer was withdrawn")
					break
				}
				accepted.Store(true)
				placer.Withdraw(0)
			}
			r.placeBothWays(alloc, []int{size})
			r.requireBytes(make([]byte, size), dst, "withdrawn buffer", 0)
		})
		return accepted.Load()
	})
}

// pollThroughErrors turns a transport whose peer has revoked or closed.
func (r *Rank) pollThroughErrors() (err error) {
	for start := time.Now(); err == nil && time.Since(start) < settle; time.Sleep(settle / 100) {
		r.Flush()
		_, err = r.Poll()
	}
	return err
}

// offerToPlace returns a destination that rank 1 advertised, its token, and a
// source of rank 0.
func offerToPlace(ranks []*Rank, alloc memory) (dst, src []byte, token transport.Token, ok bool) {
	size := scaled(maxPayload, 2<<20)
	dst, src = alloc(ranks[1], size), alloc(ranks[0], size)
	copy(src, payload(0, size))
	token, ok = ranks[1].placer().Advertise(1, dst)
	return dst, src, token, ok
}

// eachMoment runs a check of Revoke before a placement moves, and while it does.
func eachMoment(t *testing.T, s suite, check func(ranks []*Rank, alloc memory, underWay bool) bool) {
	for name, underWay := range map[string]bool{"before": false, "during": true} {
		t.Run(name, func(t *testing.T) {
			eachMemory[transport.Placer](t, s, func(ranks []*Rank, alloc memory) bool { return check(ranks, alloc, underWay) })
		})
	}
}

// turnOnce gives each rank one turn.
func turnOnce(ranks []*Rank) {
	for _, r := range ranks {
		r.Flush()
		_, err := r.Poll()
		require.NoError(r, err)
	}
}

func (s suite) revokeAdvertised(t *testing.T) {
	eachMoment(t, s, func(ranks []*Rank, alloc memory, underWay bool) bool {
		sender, receiver := ranks[0], ranks[1]
		dst, src, token, ok := offerToPlace(ranks, alloc)
		if ok && underWay {
			ok = sender.placer().Place(1, token, src)
			turnOnce(ranks)
		}
		receiver.Revoke()
		clear(dst)
		if ok && !underWay {
			ok = sender.placer().Place(1, token, src)
		}
		_ = sender.pollThroughErrors() // the sender may or may not learn of it
		receiver.requireBytes(make([]byte, len(dst)), dst, "revoked destination", 1)
		return ok
	})
}

func (s suite) revokePlaced(t *testing.T) {
	eachMoment(t, s, func(ranks []*Rank, alloc memory, underWay bool) bool {
		sender, receiver := ranks[0], ranks[1]
		dst, src, token, ok := offerToPlace(ranks, alloc)
		ok = ok && sender.placer().Place(1, token, src)
		if underWay {
			turnOnce(ranks)
		}
		sender.Revoke()
		clear(src)
		_ = receiver.pollThroughErrors() // failing is one right answer
		if _, placed := receiver.placer().Placed(); placed {
			receiver.requireBytes(payload(0, len(dst)), dst, "after its source was revoked, destination", 1)
		}
		return ok
	})
}
