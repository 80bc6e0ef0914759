package main

import b "github.com/mmcloughlin/avo/build"

// A lane is one way to cut a vector, and serves each reduce.Type listed.
type lane struct {
	name   string
	types  []string
	format format // how x86 loads and stores it
}

func whole(name string, alike ...string) lane {
	return lane{name, append([]string{name}, alike...), asStored{}}
}

var (
	// Wrapping arithmetic ignores the sign, and complex numbers add part by part.
	int8s    = whole("Int8", "Uint8")
	int16s   = whole("Int16", "Uint16")
	int32s   = whole("Int32", "Uint32")
	int64s   = whole("Int64", "Uint64")
	parts32  = whole("Float32", "Complex64")
	parts64  = whole("Float64", "Complex128")
	bits     = lane{"Bits", []string{"Bool", "Int8", "Int16", "Int32", "Int64", "Uint8", "Uint16", "Uint32", "Uint64"}, asStored{}}
	float16  = lane{"Float16", []string{"Float16"}, asFloat16{}}
	bfloat16 = lane{"BFloat16", []string{"BFloat16"}, &asBFloat16{}}
)

// A kernel is one row of the table. A tier that has no instruction for it
// leaves it to plain Go.
type kernel struct {
	op         string
	lane       lane
	x86        instruction // VEX and EVEX alike
	avx512Only bool
	neon       uint32 // encoded with zero for each register, as Go's assembler lacks most of them
}

// divide is the operator whose second operand is one number, not a vector.
const divide = "Divide"

var table = []kernel{
	{op: "Sum", lane: int8s, x86: b.VPADDB, neon: 0x4e208400},
	{op: "Sum", lane: int16s, x86: b.VPADDW, neon: 0x4e608400},
	{op: "Sum", lane: int32s, x86: b.VPADDD, neon: 0x4ea08400},
	{op: "Sum", lane: int64s, x86: b.VPADDQ, neon: 0x4ee08400},
	{op: "Sum", lane: float16, x86: b.VADDPS, neon: 0x4e20d400},
	{op: "Sum", lane: bfloat16, x86: b.VADDPS, neon: 0x4e20d400},
	{op: "Sum", lane: parts32, x86: b.VADDPS, neon: 0x4e20d400},
	{op: "Sum", lane: parts64, x86: b.VADDPD, neon: 0x4e60d400},

	{op: "Prod", lane: int16s, x86: b.VPMULLW},
	{op: "Prod", lane: int32s, x86: b.VPMULLD},
	{op: "Prod", lane: int64s, x86: b.VPMULLQ, avx512Only: true},
	{op: "Prod", lane: float16, x86: b.VMULPS, neon: 0x6e20dc00},
	{op: "Prod", lane: bfloat16, x86: b.VMULPS, neon: 0x6e20dc00},
	{op: "Prod", lane: whole("Float32"), x86: b.VMULPS, neon: 0x6e20dc00},
	{op: "Prod", lane: whole("Float64"), x86: b.VMULPD, neon: 0x6e60dc00},

	{op: "Min", lane: whole("Int8"), x86: b.VPMINSB},
	{op: "Min", lane: whole("Int16"), x86: b.VPMINSW},
	{op: "Min", lane: whole("Int32"), x86: b.VPMINSD},
	{op: "Min", lane: whole("Int64"), x86: b.VPMINSQ, avx512Only: true},
	{op: "Min", lane: whole("Uint8"), x86: b.VPMINUB},
	{op: "Min", lane: whole("Uint16"), x86: b.VPMINUW},
	{op: "Min", lane: whole("Uint32"), x86: b.VPMINUD},
	{op: "Min", lane: whole("Uint64"), x86: b.VPMINUQ, avx512Only: true},
	{op: "Min", lane: float16, x86: goMin(b.VMINPS), neon: 0x4ea0f400},
	{op: "Min", lane: bfloat16, x86: goMin(b.VMINPS), neon: 0x4ea0f400},
	{op: "Min", lane: whole("Float32"), x86: goMin(b.VMINPS), neon: 0x4ea0f400},
	{op: "Min", lane: whole("Float64"), x86: goMin(b.VMINPD), neon: 0x4ee0f400},

	{op: "Max", lane: whole("Int8"), x86: b.VPMAXSB},
	{op: "Max", lane: whole("Int16"), x86: b.VPMAXSW},
	{op: "Max", lane: whole("Int32"), x86: b.VPMAXSD},
	{op: "Max", lane: whole("Int64"), x86: b.VPMAXSQ, avx512Only: true},
	{op: "Max", lane: whole("Uint8"), x86: b.VPMAXUB},
	{op: "Max", lane: whole("Uint16"), x86: b.VPMAXUW},
	{op: "Max", lane: whole("Uint32"), x86: b.VPMAXUD},
	{op: "Max", lane: whole("Uint64"), x86: b.VPMAXUQ, avx512Only: true},
	{op: "Max", lane: float16, x86: goMax(b.VMAXPS, b.VSUBPS), neon: 0x4e20f400},
	{op: "Max", lane: bfloat16, x86: goMax(b.VMAXPS, b.VSUBPS), neon: 0x4e20f400},
	{op: "Max", lane: whole("Float32"), x86: goMax(b.VMAXPS, b.VSUBPS), neon: 0x4e20f400},
	{op: "Max", lane: whole("Float64"), x86: goMax(b.VMAXPD, b.VSUBPD), neon: 0x4e60f400},

	{op: "And", lane: bits, x86: b.VANDPS, neon: 0x4e201c00},
	{op: "Or", lane: bits, x86: b.VORPS, neon: 0x4ea01c00},
	{op: "Xor", lane: bits, x86: b.VXORPS, neon: 0x6e201c00},

	{op: divide, lane: float16, x86: b.VDIVPS, neon: 0x6e20fc00},
	{op: divide, lane: bfloat16, x86: b.VDIVPS, neon: 0x6e20fc00},
	{op: divide, lane: parts32, x86: b.VDIVPS, neon: 0x6e20fc00},
	{op: divide, lane: parts64, x86: b.VDIVPD, neon: 0x6e60fc00},
}
