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

func neonAssembly() []byte {
	out := bytes.NewBufferString(header + "#include \"textflag.h\"\n")
	for _, k := range neon.kernels() {
		symbol := k.symbol(neon)
		switch {
		case k.op != divide:
			fmt.Fprintf(out, neonCombine, symbol+k.signature(), symbol)
		case k.double():
			fmt.Fprintf(out, neonDivide, symbol+k.signature(), symbol, "\tVDUP  V4.D[0], V4.D2")
		default:
			fmt.Fprintf(out, neonDivide, symbol+k.signature(), symbol, "\tFCVTDS F4, F4\n\tVDUP  V4.S[0], V4.S4")
		}
		for x := range uint32(4) {
			y := 4 + x
			if k.op == divide {
				y = 4
			}
			fmt.Fprintf(out, "\tWORD   $%#08x // V%d = %s(V%d, V%d)\n", k.neon|y<<16|x<<5|x, x, k.op, x, y)
		}
		out.WriteString(neonEnd)
	}
	return out.Bytes()
}
