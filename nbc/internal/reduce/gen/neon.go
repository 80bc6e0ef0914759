package main

import (
	"bytes"
	"fmt"
)

const neonCombine = `
// func %[1]s
TEXT ·%[2]s(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), R0
	MOVD a+8(FP), R1
	MOVD b+16(FP), R2
	MOVD n+24(FP), R3
%[3]s
loop:
	VLD1.P 64(R1), [V0.B16, V1.B16, V2.B16, V3.B16]
	VLD1.P 64(R2), [V4.B16, V5.B16, V6.B16, V7.B16]
`

const neonDivide = `
// func %[1]s
TEXT ·%[2]s(SB), NOSPLIT, $0-24
	MOVD  dst+0(FP), R0
	MOVD  n+8(FP), R3
	FMOVD by+16(FP), F4
%[3]s
loop:
	VLD1   (R0), [V0.B16, V1.B16, V2.B16, V3.B16]
`

const neonEnd = `	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R0)
	SUBS   $64, R3
	BNE    loop
	RET
`

// Encodings that work on the lower four halves of a vector, or with upper on the rest.
const (
	fcvtl = 0x0e217800
	fcvtn = 0x0e216800
	shll  = 0x2e613800
	addhn = 0x0e604000
	upper = 1 << 30
)

type neonWriter struct{ bytes.Buffer }

func neonAssembly() []byte {
	var w neonWriter
	w.WriteString(header + "#include \"textflag.h\"\n")
	for _, k := range neon.kernels() {
		w.kernel(k)
	}
	return w.Bytes()
}

func (w *neonWriter) kernel(k kernel) {
	start, setUp := neonCombine, ""
	if k.op == divide {
		start, setUp = neonDivide, "\tFCVTDS F4, F4\n\tVDUP  V4.S[0], V4.S4\n"
		if k.double() {
			setUp = "\tVDUP  V4.D[0], V4.D2\n"
		}
	}
	if k.lane.name == bfloat16.name {
		setUp += "\tMOVW $1, R4\n\tVDUP R4, V30.S4\n\tMOVW $0x7fff, R4\n\tVDUP R4, V31.S4\n"
	}
	fmt.Fprintf(w, start, k.symbol(neon)+k.signature(), k.symbol(neon), setUp)
	for x := range uint32(4) {
		y := 4 + x
		if k.op == divide {
			y = 4
		}
		if k.lane.format == (asStored{}) {
			w.word(k.op, k.neon, x, x, y)
		} else {
			w.halves(k, x, y)
		}
	}
	w.WriteString(neonEnd)
}

// halves combines vectors x and y of 16-bit floats into x, by way of V16 to V18.
func (w *neonWriter) halves(k kernel, x, y uint32) {
	const spare = 18
	brain, widen := k.lane.name == bfloat16.name, uint32(fcvtl)
	if brain {
		widen = shll
	}
	for i, part := range []uint32{0, upper} {
		wide, other := 16+uint32(i), y
		w.word("widen", widen|part, wide, x, 0)
		if k.op != divide {
			other = spare
			w.word("widen", widen|part, other, y, 0)
		}
		w.word(k.op, k.neon, wide, wide, other)
	}
	for i, part := range []uint32{0, upper} {
		wide := 16 + uint32(i)
		if !brain {
			w.word("narrow", fcvtn|part, x, wide, 0)
			continue
		}
		// Rounds as asBFloat16.round does.
		fmt.Fprintf(w, "\tVUSHR  $16, V%[1]d.S4, V%[2]d.S4\n\tVAND   V30.B16, V%[2]d.B16, V%[2]d.B16\n\tVADD   V%[2]d.S4, V%[1]d.S4, V%[1]d.S4\n", wide, spare)
		w.word("narrow", addhn|part, x, wide, 31)
	}
}

func (w *neonWriter) word(name string, encoding, dst, x, y uint32) {
	fmt.Fprintf(w, "\tWORD   $%#08x // %s V%d into V%d\n", encoding|y<<16|x<<5|dst, name, x, dst)
}
