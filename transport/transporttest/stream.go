package transporttest

import (
	"bytes"
	"math/rand/v2"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
)

const (
	seeds      = 4093 // a prime, so that payloads do not repeat in step with a ring
	maxPayload = 8 << 20
)

var noise = sync.OnceValue(func() []byte {
	buf := make([]byte, seeds+maxPayload)
	_, _ = rand.NewChaCha8([32]byte{}).Read(buf) // never fails
	return buf
})

// payload returns n read-only bytes that depend on seed, at any alignment.
func payload(seed, n int) []byte { return noise()[seed%seeds:][:n:n] }

// requireBytes is require.Equal without a dump of megabytes.
func (r *Rank) requireBytes(want, got []byte, what string, which int) {
	if bytes.Equal(want, got) {
		return
	}
	at := 0
	for at < min(len(want), len(got)) && want[at] == got[at] {
		at++
	}
	require.FailNow(r, "wrong bytes", "%s %d: got %d bytes, want %d; they differ from byte %d", what, which, len(got), len(want), at)
}

// stream numbers the frames of one link, so that each end knows what is due.
type stream struct {
	transport.Link
	rank           *Rank
	peer           int
	sent, received int
	scratch        []byte
}

func (r *Rank) stream(peer int) *stream {
	link := r.To(peer)
	return &stream{Link: link, rank: r, peer: peer, scratch: make([]byte, link.Limits().Body+8)}
}

// other returns the stream to the other rank of two.
func (r *Rank) other() *stream { return r.stream(1 - r.ID) }

// header makes the first frames all zeros and all ones, as neither is special.
func header(from, to, n int) transport.Header {
	switch n {
	case 0:
		return transport.Header{}
	case 1:
		return transport.Header{A: 1<<64 - 1, B: 1<<64 - 1, C: 1<<64 - 1}
	}
	return transport.Header{A: uint64(n), B: uint64(from)<<32 | uint64(to), C: uint64(n) * 0x9e3779b97f4a7c15}
}

// trySend spoils the body afterwards, which Send must have copied.
func (s *stream) trySend(size int) bool {
	body := s.scratch[s.sent%8:][:size]
	copy(body, payload(s.sent+s.rank.ID, size))
	ok := s.Send(header(s.rank.ID, s.peer, s.sent), body)
	clear(body)
	if ok {
		s.sent++
	}
	return ok
}

func (s *stream) tryReceive(size int) bool {
	h, body, ok := s.Peek()
	if !ok {
		return false
	}
	if want := header(s.peer, s.rank.ID, s.received); h != want {
		require.Equal(s.rank, want, h, "frame %d from rank %d", s.received, s.peer)
	}
	s.rank.requireBytes(payload(s.received+s.peer, size), body, "frame", s.received)
	s.Release()
	s.received++
	return true
}

func (s *stream) send(size int) {
	if !s.trySend(size) {
		s.rank.Until(func() bool { return s.trySend(size) })
	}
}

func (s *stream) receive(size int) {
	s.rank.Next(s.Link)
	require.True(s.rank, s.tryReceive(size), "a frame vanished between two calls of Peek")
}

// exchange sends and receives frames of these sizes on all streams at once.
func (r *Rank) exchange(sizes []int, streams ...*stream) {
	sent, received := make([]int, len(streams)), make([]int, len(streams))
	for left := 2 * len(sizes) * len(streams); left > 0; {
		r.Until(func() bool {
			before := left
			for i, s := range streams {
				for ; sent[i] < len(sizes) && s.trySend(sizes[sent[i]]); sent[i]++ {
					left--
				}
				for ; received[i] < len(sizes) && s.tryReceive(sizes[received[i]]); received[i]++ {
					left--
				}
			}
			return left < before
		})
	}
	r.Flush()
}

// greet exchanges one frame, after which the links are connected.
func (r *Rank) greet(streams ...*stream) { r.exchange([]int{8}, streams...) }

// others returns the streams to all other ranks.
func (r *Rank) others(size int) []*stream {
	var streams []*stream
	for step := 1; step < size; step++ {
		streams = append(streams, r.stream((r.ID+step)%size))
	}
	return streams
}
