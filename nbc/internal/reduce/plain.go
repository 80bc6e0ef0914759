package reduce

import "maps"

type (
	integer interface {
		int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
	}
	float  interface{ float32 | float64 }
	number interface{ integer | float }
)

// plain returns the plain Go kernel of each operator that applies to t.
func plain(t Type) map[Op]Kernel {
	switch t {
	case Bool:
		return bitwiseKernels[uint8]()
	case Int8:
		return integerKernels[int8]()
	case Int16:
		return integerKernels[int16]()
	case Int32:
		return integerKernels[int32]()
	case Int64:
		return integerKernels[int64]()
	case Uint8:
		return integerKernels[uint8]()
	case Uint16:
		return integerKernels[uint16]()
	case Uint32:
		return integerKernels[uint32]()
	case Uint64:
		return integerKernels[uint64]()
	case Float16:
		return ieee.kernels()
	case BFloat16:
		return brain.kernels()
	case Float32:
		return numberKernels[float32]()
	case Float64:
		return numberKernels[float64]()
	case Complex64:
		return map[Op]Kernel{Sum: sum[float32], Prod: prodComplex[float32]}
	case Complex128:
		return map[Op]Kernel{Sum: sum[float64], Prod: prodComplex[float64]}
	}
	return nil
}

func plainDivider(t Type) func(buf []byte, by int) {
	switch t {
	case Float16:
		return ieee.divide
	case BFloat16:
		return brain.divide
	case Float32, Complex64:
		return divide[float32]
	case Float64, Complex128:
		return divide[float64]
	}
	return nil
}

func numberKernels[T number]() map[Op]Kernel {
	return map[Op]Kernel{
		Sum: sum[T], Prod: prod[T], Min: minimum[T], Max: maximum[T],
		MinLoc: minLoc[T], MaxLoc: maxLoc[T],
	}
}

func bitwiseKernels[T integer]() map[Op]Kernel {
	return map[Op]Kernel{And: and[T], Or: or[T], Xor: xor[T]}
}

func integerKernels[T integer]() map[Op]Kernel {
	kernels := numberKernels[T]()
	maps.Copy(kernels, bitwiseKernels[T]())
	return kernels
}

func sum[T number](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] + y[i]
	}
}

func prod[T number](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] * y[i]
	}
}

func minimum[T number](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = min(x[i], y[i])
	}
}

func maximum[T number](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = max(x[i], y[i])
	}
}

func and[T integer](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] & y[i]
	}
}

func or[T integer](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] | y[i]
	}
}

func xor[T integer](dst, a, b []byte) {
	d, x, y := operands[T](dst, a, b)
	for i := range d {
		d[i] = x[i] ^ y[i]
	}
}

// prodComplex works in float64, as Go's own operator does. The conversions
// round each partial product, which forbids the compiler to fuse it with the
// addition on the CPUs that could.
func prodComplex[T float](dst, a, b []byte) {
	d, x, y := operands[[2]T](dst, a, b)
	for i := range d {
		xr, xi := float64(x[i][0]), float64(x[i][1])
		yr, yi := float64(y[i][0]), float64(y[i][1])
		d[i][0] = T(float64(xr*yr) - float64(xi*yi))
		d[i][1] = T(float64(xr*yi) + float64(xi*yr))
	}
}

func divide[T float](buf []byte, by int) {
	sums := elements[T](buf)
	for i := range sums {
		sums[i] /= T(by)
	}
}
