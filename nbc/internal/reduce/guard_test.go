//go:build linux || darwin

package reduce

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// fencedPage returns a page whose two neighbours fault on any access.
func fencedPage(t *testing.T) []byte {
	size := os.Getpagesize()
	pages, err := unix.Mmap(-1, 0, 3*size, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Munmap(pages)) })
	page := pages[size : 2*size]
	require.NoError(t, unix.Mprotect(page, unix.PROT_READ|unix.PROT_WRITE))
	return page
}

func TestNoAccessBeyondEitherEnd(t *testing.T) {
	dst, a, b := fencedPage(t), fencedPage(t), fencedPage(t)
	forEachBody(t, func(t *testing.T, l layout, vector, twin Kernel) {
		rng := rand.New(rand.NewPCG(5, 6))
		copy(a, l.random(rng, len(a)/l.size))
		copy(b, l.random(rng, len(b)/l.size))
		want := make([]byte, len(dst))
		for n := l.size; n <= 130*l.size; n += l.size {
			for _, at := range []int{0, len(dst) - n} {
				twin(want[:n], a[at:][:n], b[at:][:n])
				vector(dst[at:][:n], a[at:][:n], b[at:][:n])
				l.requireSame(t, want[:n], dst[at:][:n], "at", at, "bytes", n)
			}
		}
	})
}
