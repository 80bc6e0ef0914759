package reduce

import "math"

// half is a 16-bit float format. Halves are combined as float32 and rounded
// again. That equals rounding once, since float32 has over twice their precision.
type half uint8

const (
	ieee half = iota
	brain
)

func (h half) widen(bits uint16) float32 {
	if h == brain {
		return WidenBFloat16(bits)
	}
	return WidenFloat16(bits)
}

func (h half) narrow(f float32) uint16 {
	if h == brain {
		return NarrowBFloat16(f)
	}
	return NarrowFloat16(f)
}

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

func (h half) kernels() map[Op]Kernel {
	lesser := func(x, y float32) float32 { return min(x, y) }
	greater := func(x, y float32) float32 { return max(x, y) }
	return map[Op]Kernel{
		Sum:    h.kernel(func(x, y float32) float32 { return x + y }),
		Prod:   h.kernel(func(x, y float32) float32 { return x * y }),
		Min:    h.kernel(lesser),
		Max:    h.kernel(greater),
		MinLoc: h.locKernel(lesser),
		MaxLoc: h.locKernel(greater),
	}
}

// Inlining this would copy the closure, and nothing is inlined into the copies.
//
//go:noinline
func (h half) kernel(op func(x, y float32) float32) Kernel {
	return func(dst, a, b []byte) {
		d, x, y := operands[uint16](dst, a, b)
		for i := range d {
			d[i] = h.narrow(op(h.widen(x[i]), h.widen(y[i])))
		}
	}
}

func (h half) locKernel(choose func(x, y float32) float32) Kernel {
	return func(dst, a, b []byte) {
		d, x, y := operands[loc[uint16]](dst, a, b)
		for i := range d {
			p := loc[float32]{h.widen(x[i].value), x[i].index}
			q := loc[float32]{h.widen(y[i].value), y[i].index}
			best := choose(p.value, q.value)
			d[i] = loc[uint16]{h.narrow(best), holder(best, p, q)}
		}
	}
}

func (h half) divide(buf []byte, by int) {
	sums := elements[uint16](buf)
	for i, s := range sums {
		sums[i] = h.narrow(h.widen(s) / float32(by))
	}
}
