package reduce

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

// halfFormats describe both formats by their fields alone.
var halfFormats = map[string]struct {
	fraction int
	widen    func(uint16) float32
	narrow   func(float32) uint16
}{
	"float16":  {10, WidenFloat16, NarrowFloat16},
	"bfloat16": {7, WidenBFloat16, NarrowBFloat16},
}

// TestHalfConversions walks every finite value, and the rounding boundary above each.
func TestHalfConversions(t *testing.T) {
	for name, f := range halfFormats {
		t.Run(name, func(t *testing.T) {
			infinity := uint16(0x7fff) >> f.fraction << f.fraction
			bias := int(infinity>>f.fraction) / 2
			value := func(h uint16) float64 {
				exponent, significand := int(h>>f.fraction), int(h)%(1<<f.fraction)
				if exponent > 0 {
					significand += 1 << f.fraction
				}
				return math.Ldexp(float64(significand), max(exponent, 1)-bias-f.fraction)
			}
			rounds := func(x float32, want uint16) {
				if up, down := f.narrow(x), f.narrow(-x); up != want || down != want|0x8000 {
					t.Fatalf("±%x round to %#x and %#x, want magnitude %#x", x, up, down, want)
				}
			}
			for h := range infinity {
				exact := float32(value(h))
				if up, down := f.widen(h), f.widen(h|0x8000); up != exact || math.Float32bits(down) != math.Float32bits(-exact) {
					t.Fatalf("±%#x widen to %x and %x, want magnitude %x", h, up, down, exact)
				}
				middle := float32((value(h) + value(h+1)) / 2)
				rounds(exact, h)
				rounds(math.Nextafter32(middle, 0), h)
				rounds(middle, h+h&1)
				rounds(math.Nextafter32(middle, math.MaxFloat32), h+1)
			}

			rounds(math.SmallestNonzeroFloat32, 0)
			rounds(math.MaxFloat32, infinity)
			rounds(float32(math.Inf(1)), infinity)
			require.Equal(t, float32(math.Inf(-1)), f.widen(infinity|0x8000))
			for _, nan := range []uint32{0x7f800001, 0x7fc00000, 0x7fffffff, 0xffffffff} {
				require.True(t, isNaN(f.widen(f.narrow(math.Float32frombits(nan)))), "%#x", nan)
			}
			require.True(t, isNaN(f.widen(infinity+1)))
		})
	}
}
