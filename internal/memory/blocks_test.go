package memory

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCopyBlocksAgainstBytewiseTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(n int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = byte(random.Uint32())
		}
		return b
	}
	const margin = 24
	for size := 1; size < 140; size++ {
		for count := 1; count < 7; count++ {
			dstStride, srcStride, skip := size+random.IntN(3), size+random.IntN(20), random.IntN(margin)
			src := noise(skip + (count-1)*srcStride + size)[skip:]
			got := noise(skip + count*dstStride + margin)
			want := slices.Clone(got)
			for i := range count * size {
				want[skip+i/size*dstStride+i%size] = src[i/size*srcStride+i%size]
			}
			CopyBlocks(got[skip:], src, dstStride, srcStride, size, count)
			require.Equal(t, want, got, "%d blocks of %d", count, size)

			require.Panics(t, func() { CopyBlocks(got, src[:len(src)-1], dstStride, srcStride, size, count) })
			require.Panics(t, func() { CopyBlocks(got[:(count-1)*dstStride+size-1], src, dstStride, srcStride, size, count) })
		}
	}
}
