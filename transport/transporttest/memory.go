package transporttest

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
)

// memory is a kind of buffer. It returns n zeroed bytes that last for the test.
type memory func(r *Rank, n int) []byte

func ordinary(_ *Rank, n int) []byte { return make([]byte, n) }

func allocated(r *Rank, n int) []byte {
	buf, free, err := r.Transport.(transport.Allocator).Alloc(n)
	require.NoError(r, err)
	r.afterClose(free)
	return buf
}

func pinned(r *Rank, n int) []byte {
	buf := make([]byte, n)
	unpin, err := r.Transport.(transport.Pinner).Pin(buf)
	require.NoError(r, err)
	r.afterClose(unpin)
	return buf
}

// afterClose defers f until no transfer can be using the rank's buffers.
func (r *Rank) afterClose(f func()) {
	r.t.Cleanup(func() {
		require.NoError(r.t, r.Close())
		f()
	})
}

// eachMemory runs a check of the optional link interface L on two connected
// ranks, once for each kind of memory that the transport knows. The check
// reports whether the link accepted any buffer, as it must for some kind.
func eachMemory[L any](t *testing.T, s suite, check func(ranks []*Rank, alloc memory) (accepted bool)) {
	probe := s.open(t, 2)[0]
	if _, ok := probe.To(1).(L); !ok {
		t.Skipf("the link is no %v", reflect.TypeFor[L]())
	}
	ran, accepted := 0, false
	run := func(name string, alloc memory) {
		t.Run(name, func(t *testing.T) {
			ran++
			accepted = check(s.connected(t), alloc) || accepted
		})
	}
	kinds := 1
	run("ordinary", ordinary)
	if _, ok := probe.Transport.(transport.Allocator); ok {
		kinds++
		run("allocated", allocated)
	}
	if _, ok := probe.Transport.(transport.Pinner); ok {
		kinds++
		run("pinned", pinned)
	}
	require.True(t, accepted || ran < kinds, "the link refused every buffer")
}

func (s suite) alloc(t *testing.T) {
	r := s.open(t, 2)[0]
	allocator, ok := r.Transport.(transport.Allocator)
	if !ok {
		t.Skip("the transport is no Allocator")
	}
	page := os.Getpagesize()
	sizes := []int{1, page - 1, page, page + 1, 1 << 20, 100}
	for _, closing := range []bool{false, true} { // the second pass may reuse the memory of the first
		bufs, frees := make([][]byte, len(sizes)), make([]func(), len(sizes))
		for i, n := range sizes {
			var err error
			bufs[i], frees[i], err = allocator.Alloc(n)
			require.NoError(t, err)
			r.requireBytes(make([]byte, n), bufs[i], "fresh buffer", i)
			require.Zero(t, reflect.ValueOf(bufs[i]).Pointer()%uintptr(page), "not page-aligned")
			copy(bufs[i], payload(i, n))
		}
		if closing {
			require.NoError(t, r.Close())
		}
		for i, n := range sizes {
			r.requireBytes(payload(i, n), bufs[i], "kept buffer", i)
			frees[i]()
		}
	}
}

func (s suite) pin(t *testing.T) {
	r := s.open(t, 2)[0]
	pinner, ok := r.Transport.(transport.Pinner)
	if !ok {
		t.Skip("the transport is no Pinner")
	}
	const size = 256 << 10
	buf := slices.Clone(payload(0, size))
	for _, closing := range []bool{false, true} {
		var unpins []func()
		for _, part := range [][]byte{buf, buf, buf[1:100], buf[size/2:]} {
			unpin, err := pinner.Pin(part)
			require.NoError(t, err)
			unpins = append(unpins, unpin)
			if unpin := pinner.TryPin(part); unpin != nil {
				unpins = append(unpins, unpin)
			}
		}
		if closing {
			require.NoError(t, r.Close())
		}
		for _, unpin := range unpins {
			unpin()
		}
		r.requireBytes(payload(0, size), buf, "pinned buffer", 0)
	}
}
