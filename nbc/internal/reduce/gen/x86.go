package main

import (
	b "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An instruction takes (y, x, dst), in the assembler's order, and sets dst = x op y.
type instruction func(...operand.Op)

// width is a vector's size in bytes.
type width int

func (w width) vector() reg.VecVirtual {
	if w == 64 {
		return b.ZMM()
	}
	return b.YMM()
}

// apply returns a new vector that holds x op y.
func (w width) apply(op instruction, x, y operand.Op) operand.Op {
	dst := w.vector()
	op(y, x, dst)
	return dst
}

func (w width) broadcast(value uint32) operand.Op {
	word, low, all := b.GP32(), b.XMM(), w.vector()
	b.MOVL(operand.U32(value), word)
	b.VMOVD(word, low)
	b.VPBROADCASTD(low, all)
	return all
}

// emitX86 writes a plain loop. Software prefetch did not speed up an input in
// another core's cache, and slowed down one in this core's.
func emitX86(k kernel, symbol string, w width) {
	b.TEXT(symbol, b.NOSPLIT, "func"+k.signature())
	format := k.lane.format
	format.prepare(w)
	i, n := b.GP64(), b.Load(b.Param("n"), b.GP64())
	buffer := func(name string) operand.Mem {
		return operand.Mem{Base: b.Load(b.Param(name), b.GP64()), Index: i, Scale: 1}
	}

	dst := buffer("dst")
	var load func(offset int) (x, y []operand.Op)
	if k.op == divide {
		by := divisor(k, w)
		load = func(offset int) (x, y []operand.Op) {
			return format.load(w, dst.Offset(offset)), []operand.Op{by, by}
		}
	} else {
		left, right := buffer("a"), buffer("b")
		load = func(offset int) (x, y []operand.Op) {
			return format.load(w, left.Offset(offset)), format.load(w, right.Offset(offset))
		}
	}

	b.XORQ(i, i)
	b.Label("loop")
	for offset := 0; offset < block; offset += int(w) {
		x, y := load(offset)
		for j := range x {
			x[j] = w.apply(k.x86, x[j], y[j])
		}
		format.store(w, x, dst.Offset(offset))
	}
	b.ADDQ(operand.U8(block), i)
	b.CMPQ(i, n)
	b.JB(operand.LabelRef("loop"))
	b.VZEROUPPER()
	b.RET()
}

func divisor(k kernel, w width) operand.Op {
	by, all := b.Load(b.Param("by"), b.XMM()), w.vector()
	if k.double() {
		b.VBROADCASTSD(by, all)
	} else {
		b.VCVTSD2SS(by, by, by)
		b.VBROADCASTSS(by, all)
	}
	return all
}

// bothWays runs a minimum or a maximum in both orders. The results differ only
// for a NaN or for zeros of unlike sign, where x86 returns its second operand.
func bothWays(op instruction, ops []operand.Op) (w width, p, q operand.Op) {
	w = width(ops[2].(reg.Register).Size())
	return w, w.apply(op, ops[0], ops[1]), w.apply(op, ops[1], ops[0])
}

// goMin is Go's min: or-ing the two results keeps a NaN, and a zero's minus sign.
func goMin(minimum instruction) instruction {
	return func(ops ...operand.Op) {
		_, p, q := bothWays(minimum, ops)
		b.VORPS(p, q, ops[2])
	}
}

// goMax is Go's max, as (p|q) - (p^q): that subtracts +0 where the results
// agree, keeps a NaN, and for unlike zeros is -0 - -0, which is +0.
func goMax(maximum, subtract instruction) instruction {
	return func(ops ...operand.Op) {
		w, p, q := bothWays(maximum, ops)
		subtract(w.apply(b.VXORPS, p, q), w.apply(b.VORPS, p, q), ops[2])
	}
}

// A format moves one vector's width of memory to and from the one or two
// vectors that the arithmetic works on.
type format interface {
	prepare(w width)
	load(w width, from operand.Mem) []operand.Op
	store(w width, vectors []operand.Op, to operand.Mem)
}

type asStored struct{}

func (asStored) prepare(width) {}

func (asStored) load(w width, from operand.Mem) []operand.Op {
	v := w.vector()
	b.VMOVUPS(from, v)
	return []operand.Op{v}
}

func (asStored) store(_ width, vectors []operand.Op, to operand.Mem) { b.VMOVUPS(vectors[0], to) }

type asFloat16 struct{}

func (asFloat16) prepare(width) {}

func (asFloat16) load(w width, from operand.Mem) []operand.Op {
	low, high := w.vector(), w.vector()
	b.VCVTPH2PS(from, low)
	b.VCVTPH2PS(from.Offset(int(w)/2), high)
	return []operand.Op{low, high}
}

func (asFloat16) store(w width, vectors []operand.Op, to operand.Mem) {
	const nearestEven = operand.U8(0)
	b.VCVTPS2PH(nearestEven, vectors[0], to)
	b.VCVTPS2PH(nearestEven, vectors[1], to.Offset(int(w)/2))
}

// asBFloat16 splits a vector into its even and its odd elements. It rounds by
// hand because VCVTNEPS2BF16 flushes subnormals to zero.
type asBFloat16 struct{ one, belowHalf, upper operand.Op }

func (f *asBFloat16) prepare(w width) {
	f.one, f.belowHalf, f.upper = w.broadcast(1), w.broadcast(0x7fff), w.broadcast(0xffff0000)
}

func (f *asBFloat16) load(w width, from operand.Mem) []operand.Op {
	pairs := asStored{}.load(w, from)[0]
	return []operand.Op{w.apply(b.VPSLLD, pairs, operand.U8(16)), w.apply(b.VANDPS, pairs, f.upper)}
}

func (f *asBFloat16) store(w width, vectors []operand.Op, to operand.Mem) {
	even := w.apply(b.VPSRLD, f.round(w, vectors[0]), operand.U8(16))
	odd := w.apply(b.VANDPS, f.round(w, vectors[1]), f.upper)
	b.VMOVUPS(w.apply(b.VORPS, even, odd), to)
}

// round leaves the nearest bfloat16 in the upper half of each float32. A NaN
// survives: its payload came from a bfloat16, so no carry reaches it.
func (f *asBFloat16) round(w width, v operand.Op) operand.Op {
	odd := w.apply(b.VANDPS, w.apply(b.VPSRLD, v, operand.U8(16)), f.one)
	return w.apply(b.VPADDD, w.apply(b.VPADDD, v, f.belowHalf), odd)
}
