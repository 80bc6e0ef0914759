package fuzz

import (
	"bytes"
	"context"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// FuzzIstart runs any schedule that validates, sensible or not, against peers
// that do whatever it expects. Its buffers have their least lengths and touch
// guard pages, and those that it claims not to write are read-only.
func FuzzIstart(f *testing.F) {
	const long = "ranks 2\nelem 4\nrank 0\nsend b1[1:70001] to 1\nreduce b0[4:300004] = b1[0:300000] op from 1\nrecv b2[3:9000] from 1"
	seeds, err := schedule.Parse([]byte(long))
	require.NoError(f, err)
	for mode := range byte(4) {
		f.Add(goldens(f, "every-step.rsc")[0], mode)
		f.Add(seeds[0].Bytes(), mode)
	}
	f.Fuzz(func(t *testing.T, data []byte, mode byte) {
		s, err := schedule.Decode(reseal(data))
		if err != nil || !affordable(s) {
			return
		}
		h, unit, view := s.Header(), uint64(1), nbc.Contiguous[byte]
		if typed, known := typedViews[h.Elem]; s.Reduces() && known {
			unit, view = h.Elem, typed
		}
		views := []nbc.View{view(nil)} // gives the elements a type if only scratch is reduced
		for i := range s.Buffers() {
			n := (s.BufferLen(i) + unit - 1) / unit * unit
			views = slices.Insert(views, i, view(guarded(t, int(n), mode&1 == 0, s.Writes(i))))
		}

		err = runJob(t, h.Size, mode>>1, func(ctx context.Context, c *nbc.Comm) error {
			if c.Rank() == h.Rank {
				return nbc.Istart(c, s, nbc.Sum, views...).Wait(ctx)
			}
			peer, err := mirror(s, c.Rank())
			if err != nil {
				return err
			}
			return nbc.Istart(c, peer, nbc.Sum, view(make([]byte, (peer.BufferLen(0)/8+1)*8))).Wait(ctx)
		})
		if s.Reduces() && unit != h.Elem {
			require.ErrorIs(t, err, nbc.ErrArgument)
		} else {
			require.NoError(t, err, s)
		}
	})
}

var typedViews = map[uint64]func([]byte) nbc.View{2: viewOf[uint16](2), 4: viewOf[float32](4), 8: viewOf[int64](8)}

func viewOf[T any](size int) func([]byte) nbc.View {
	return func(b []byte) nbc.View { return nbc.Contiguous(memory.Elements[T](b, len(b)/size)) }
}

// affordable keeps a run to a few megabytes.
func affordable(s *schedule.Schedule) bool {
	const most = 4 << 20
	total := s.ScratchLen()
	for i := 0; i < s.Buffers() && total <= most; i++ {
		total += s.BufferLen(i)
	}
	for step := s.First(); step.Kind() != schedule.End && total <= most; step = step.Next() {
		if step.Kind() != schedule.EndRound {
			total += step.Len()
		}
	}
	return total <= most && s.Buffers() <= 16 && s.Header().Size <= 6
}

// mirror returns the schedule that meets all of s's transfers with rank, in one round.
func mirror(s *schedule.Schedule, rank int) (*schedule.Schedule, error) {
	h := s.Header()
	var b schedule.Builder
	b.Reset(schedule.Header{Name: h.Name, Rank: rank, Size: h.Size})
	var received schedule.Operand
	for _, step := range slices.Concat(rounds(s)...) {
		switch {
		case !step.Kind().HasPeer() || step.Peer() != rank:
		case step.Kind() == schedule.Send:
			b.Recv(h.Rank, step.Tag(), received, step.Len())
			received.Offset += step.Len()
		default:
			b.Send(h.Rank, step.Tag(), schedule.Operand{Slot: schedule.Buffer(0)}, step.Len())
		}
	}
	return b.Build()
}

// guarded returns n bytes that end at a guard page, or start at one. The slack
// on their other side must be unchanged when the test ends.
func guarded(t *testing.T, n int, atEnd, writable bool) []byte {
	const filler = 0xa5
	page := os.Getpagesize()
	mapping, err := unix.Mmap(-1, 0, (n/page+3)*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	require.NoError(t, err)
	inside := mapping[page : len(mapping)-page]
	require.NoError(t, unix.Mprotect(inside, unix.PROT_READ|unix.PROT_WRITE))
	buffer, slack := inside[:n:n], inside[n:]
	if atEnd {
		slack, buffer = inside[:len(inside)-n], inside[len(inside)-n:][:n:n]
	}
	want := bytes.Repeat([]byte{filler}, len(slack))
	copy(slack, want)
	if !writable {
		require.NoError(t, unix.Mprotect(inside, unix.PROT_READ))
	}
	t.Cleanup(func() {
		require.True(t, bytes.Equal(want, slack), "bytes beside a buffer were written")
		require.NoError(t, unix.Munmap(mapping))
	})
	return buffer
}

func TestGuardsTrap(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	writable, readOnly := guarded(t, 10, true, true), guarded(t, 10, false, false)
	overlong := memory.Elements[byte](writable, 11)
	require.NotPanics(t, func() { overlong[9] = readOnly[0] })
	require.Panics(t, func() { overlong[10] = 1 })
	require.Panics(t, func() { readOnly[0] = 1 })
}
