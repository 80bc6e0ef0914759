package nbc

import (
	"strconv"

	"github.com/rondo-hpc/rondo/nbc/internal/reduce"
)

// Float16 is an IEEE 754 half-precision number: 11 significant bits, and at
// most 65504. Reductions round to it after every step. It is a struct so that
// Go's operators cannot do integer arithmetic on its bits; == compares the bits.
type Float16 struct{ float16 uint16 }

// NewFloat16 returns the Float16 nearest to f, with ties to even.
func NewFloat16(f float32) Float16 { return Float16{reduce.NarrowFloat16(f)} }

// Float16FromBits returns the Float16 with the given encoding.
func Float16FromBits(bits uint16) Float16 { return Float16{bits} }

// Float32 returns h's value, exactly.
func (h Float16) Float32() float32 { return reduce.WidenFloat16(h.float16) }

// Bits returns h's encoding.
func (h Float16) Bits() uint16 { return h.float16 }

// String formats h's value as %v formats a float32.
func (h Float16) String() string { return formatFloat32(h.Float32()) }

// BFloat16 is the upper half of a float32: the same range, with 8 significant
// bits. It behaves as [Float16] does.
type BFloat16 struct{ bfloat16 uint16 }

// NewBFloat16 returns the BFloat16 nearest to f, with ties to even.
func NewBFloat16(f float32) BFloat16 { return BFloat16{reduce.NarrowBFloat16(f)} }

// BFloat16FromBits returns the BFloat16 with the given encoding.
func BFloat16FromBits(bits uint16) BFloat16 { return BFloat16{bits} }

// Float32 returns h's value, exactly.
func (h BFloat16) Float32() float32 { return reduce.WidenBFloat16(h.bfloat16) }

// Bits returns h's encoding.
func (h BFloat16) Bits() uint16 { return h.bfloat16 }

// String formats h's value as %v formats a float32.
func (h BFloat16) String() string { return formatFloat32(h.Float32()) }

func formatFloat32(f float32) string { return strconv.FormatFloat(float64(f), 'g', -1, 32) }
