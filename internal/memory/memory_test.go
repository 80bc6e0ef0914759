package memory

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCopiesAgreeWithCopy(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	src := Aligned(3 * longCopy)
	_, _ = random.Read(src) // never fails
	for _, routine := range []func(dst, src []byte){Copy, CopyUncached} {
		for to := range CacheLine + 1 {
			for _, n := range []int{0, 1, longCopy - 1, longCopy, longCopy + 1, longCopy + 63, 2*longCopy + to} {
				from := int(random.Uint64() % CacheLine)
				got, want := Aligned(len(src)), Aligned(len(src))
				routine(got[to:][:n], src[from:][:n])
				copy(want[to:], src[from:][:n])
				require.True(t, bytes.Equal(want, got), "%d bytes from %d to %d", n, from, to)
			}
		}
	}
}

func TestOverlap(t *testing.T) {
	b := Aligned(8)
	require.Zero(t, Address(b)%CacheLine)
	require.True(t, Overlap(b[:4], b[3:]))
	require.False(t, Overlap(b[4:], b[:4]))
	require.False(t, Overlap(b, b[2:2]))
}

func TestSameType(t *testing.T) {
	type celsius float32
	require.True(t, SameType(reflect.TypeFor[celsius](), reflect.TypeOf(celsius(0))))
	require.False(t, SameType(reflect.TypeFor[celsius](), reflect.TypeFor[float32]()))
	require.False(t, SameType(nil, reflect.TypeFor[float32]()))
}
