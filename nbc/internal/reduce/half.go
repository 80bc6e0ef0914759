package reduce

import "math"

// A half is a 16-bit float. Halves are combined as float32 and rounded again.
// That equals rounding once, since float32 has over twice their precision.
type half[H any] interface {
	widen() float32
	narrow(float32) H
}

type (
	f16  uint16
	bf16 uint16
)

func (h f16) widen() float32       { return WidenFloat16(uint16(h)) }
func (f16) narrow(f float32) f16   { return f16(NarrowFloat16(f)) }
func (h bf16) widen() float32      { return WidenBFloat16(uint16(h)) }
func (bf16) narrow(f float32) bf16 { return bf16(NarrowBFloat16(f)) }

// The fields of a float32 and of a float16.
const (
	sign32     = 1 << 31
	infinity32 = 0xff << 23
	sign16     = 1 << 15
	infinity16 = 0x1f << 10
	quiet16    = 1 << 9
	normal16   = 1 << 10 // the least normal number

	dropped = 23 - 10          // fraction bits that a float16 lacks
	rebias  = (127 - 15) << 23 // the difference between the exponents' biases
)

// WidenFloat16 returns the value of an IEEE 754 binary16.
func WidenFloat16(h uint16) float32 {
	bits := uint32(h &^ sign16)
	switch {
	case bits >= infinity16:
		bits = bits<<dropped | infinity32
	case bits >= normal16:
		bits = bits<<dropped + rebias
	default:
		bits = math.Float32bits(float32(bits) * 0x1p-24)
	}
	return math.Float32frombits(uint32(h&sign16)<<16 | bits)
}

// NarrowFloat16 returns the IEEE 754 binary16 nearest to f, ties to even.
func NarrowFloat16(f float32) uint16 {
	bits := math.Float32bits(f)
	sign := uint16(bits>>16) & sign16
	switch bits &^= sign32; {
	case bits > infinity32:
		return sign | infinity16 | quiet16
	case bits >= normal16<<dropped+rebias:
		return sign | uint16(min(roundShift(bits-rebias, dropped), infinity16))
	}
	// Floats near a half are spaced as float16's subnormals are, so the addition rounds.
	return sign | uint16(math.Float32bits(math.Float32frombits(bits)+0.5))
}

// WidenBFloat16 returns the value of a bfloat16.
func WidenBFloat16(h uint16) float32 { return math.Float32frombits(uint32(h) << 16) }

// NarrowBFloat16 returns the bfloat16 nearest to f, ties to even.
func NarrowBFloat16(f float32) uint16 {
	const quiet = 1 << 6
	bits := math.Float32bits(f)
	if isNaN(f) {
		return uint16(bits>>16) | quiet
	}
	return uint16(roundShift(bits, 16))
}

// roundShift divides by 2^n and rounds to nearest, ties to even.
func roundShift(x uint32, n uint) uint32 { return (x + 1<<(n-1) - 1 + x>>n&1) >> n }

func halfKernels[H half[H]]() map[Op]Kernel {
	lesser := func(x, y float32) float32 { return min(x, y) }
	greater := func(x, y float32) float32 { return max(x, y) }
	return map[Op]Kernel{
		Sum:    halfKernel[H](func(x, y float32) float32 { return x + y }),
		Prod:   halfKernel[H](func(x, y float32) float32 { return x * y }),
		Min:    halfKernel[H](lesser),
		Max:    halfKernel[H](greater),
		MinLoc: halfLocKernel[H](lesser),
		MaxLoc: halfLocKernel[H](greater),
	}
}

func halfKernel[H half[H]](op func(x, y float32) float32) Kernel {
	return func(dst, a, b []byte) {
		d, x, y := operands[H](dst, a, b)
		for i := range d {
			d[i] = x[i].narrow(op(x[i].widen(), y[i].widen()))
		}
	}
}

func halfLocKernel[H half[H]](choose func(x, y float32) float32) Kernel {
	return func(dst, a, b []byte) {
		d, x, y := operands[loc[H]](dst, a, b)
		for i := range d {
			p := loc[float32]{x[i].value.widen(), x[i].index}
			q := loc[float32]{y[i].value.widen(), y[i].index}
			best := choose(p.value, q.value)
			d[i] = loc[H]{x[i].value.narrow(best), holder(best, p, q)}
		}
	}
}

func divideHalf[H half[H]](buf []byte, by int) {
	sums := elements[H](buf)
	for i, s := range sums {
		sums[i] = s.narrow(s.widen() / float32(by))
	}
}
