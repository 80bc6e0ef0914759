package oracle

import (
	"cmp"
	"reflect"

	"github.com/rondo-hpc/rondo/nbc"
)

// Element is an element type together with the operator that reduces it.
type Element uint8

// The elements. Floats hold small whole numbers, so that any grouping of a sum
// gives the same answer.
const (
	Int64Sum Element = iota
	ByteSum
	Float32Sum
	Float64Avg
	Int16Max
	Float32MinLoc
	CustomSum     // from NewOp, commutative, 3 bytes
	MatrixProduct // from NewOp, not commutative, 12 bytes
	NumElements
)

func (e Element) String() string { return elements[e].name }

// Size returns the bytes in one element.
func (e Element) Size() int { return elements[e].size }

// An algebra makes values of T from random bits, and reduces them the slow way.
type algebra[T comparable] struct {
	op      nbc.Op
	value   func(bits uint64) T
	combine func(a, b T) T
	finish  func(sum T, ranks int) T // may be nil
}

type element struct {
	name string
	size int
	// setUp fills the buffers for one start of a call. The first allocates them.
	setUp func(c *nbc.Comm, call *Call, turn int) (starter, error)
}

func (a algebra[T]) named(name string) element {
	return element{name, int(reflect.TypeFor[T]().Size()), func(c *nbc.Comm, call *Call, turn int) (starter, error) {
		t := newTwin(a, c, call, turn)
		start := t.setUp()
		return start, t.err
	}}
}

var elements = [NumElements]element{
	Int64Sum:   algebra[int64]{op: nbc.Sum, value: truncated[int64], combine: add[int64]}.named("Int64Sum"),
	ByteSum:    algebra[byte]{op: nbc.Sum, value: truncated[byte], combine: add[byte]}.named("ByteSum"),
	Float32Sum: algebra[float32]{op: nbc.Sum, value: small[float32], combine: add[float32]}.named("Float32Sum"),
	Float64Avg: algebra[float64]{
		op: nbc.Avg, value: small[float64], combine: add[float64],
		finish: func(sum float64, ranks int) float64 { return sum / float64(ranks) },
	}.named("Float64Avg"),
	Int16Max: algebra[int16]{
		op: nbc.Max, value: truncated[int16], combine: func(a, b int16) int16 { return max(a, b) },
	}.named("Int16Max"),
	Float32MinLoc: algebra[nbc.Loc[float32]]{
		op: nbc.MinLoc,
		value: func(bits uint64) nbc.Loc[float32] { // few values, for many ties
			return nbc.Loc[float32]{Value: float32(bits % 4), Index: int64(bits) >> 2}
		},
		combine: func(a, b nbc.Loc[float32]) nbc.Loc[float32] {
			if cmp.Or(cmp.Compare(a.Value, b.Value), cmp.Compare(a.Index, b.Index)) < 0 {
				return a
			}
			return b
		},
	}.named("Float32MinLoc"),
	CustomSum: algebra[[3]byte]{
		op: nbc.NewOp("custom sum", true, func(dst, a, b [][3]byte) {
			for i := range dst {
				dst[i] = addTriples(a[i], b[i])
			}
		}),
		value:   func(bits uint64) [3]byte { return [3]byte{byte(bits), byte(bits >> 8), byte(bits >> 16)} },
		combine: addTriples,
	}.named("CustomSum"),
	MatrixProduct: algebra[matrix]{
		op:      nbc.NewOp("matrix product", false, multiplyAll),
		value:   func(bits uint64) matrix { return matrix{uint32(bits), uint32(bits >> 16), uint32(bits >> 32)} },
		combine: func(a, b matrix) matrix { return matrix{a.x + b.x, a.y + b.y, a.z + b.z + a.x*b.y} },
	}.named("MatrixProduct"),
}

func truncated[T byte | int16 | int64](bits uint64) T { return T(bits) }

func small[T float32 | float64](bits uint64) T { return T(int16(bits) >> 2) }

func add[T byte | int64 | float32 | float64](a, b T) T { return a + b }

func addTriples(a, b [3]byte) [3]byte { return [3]byte{a[0] + b[0], a[1] + b[1], a[2] + b[2]} }

// matrix is {{1, x, z}, {0, 1, y}, {0, 0, 1}}. The z of a product depends on
// the order of every pair of its factors.
type matrix struct{ x, y, z uint32 }

// multiplyAll writes field by field, so it goes wrong if dst is also an input.
func multiplyAll(dst, a, b []matrix) {
	for i := range dst {
		dst[i].x = a[i].x + b[i].x
		dst[i].y = a[i].y + b[i].y
		dst[i].z = a[i].z + b[i].z + a[i].x*b[i].y
	}
}
