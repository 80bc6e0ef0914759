package nbc

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// combined returns a op b, and requires the same of a dst that is a or b.
func combined[T any](t *testing.T, op Op, a, b []T) []T {
	t.Helper()
	r, err := op.bind(reflect.TypeFor[T]())
	require.NoError(t, err)
	dst, onA, onB := make([]T, len(a)), slices.Clone(a), slices.Clone(b)
	r.combine(memory.Bytes(dst), memory.Bytes(a), memory.Bytes(b))
	r.combine(memory.Bytes(onA), memory.Bytes(onA), memory.Bytes(b))
	r.combine(memory.Bytes(onB), memory.Bytes(a), memory.Bytes(onB))
	requirePrintsAs(t, dst, onA)
	requirePrintsAs(t, dst, onB)
	return dst
}

// requirePrintsAs is equality that tells zeros apart, and NaNs not.
func requirePrintsAs[T any](t *testing.T, want, got T) {
	t.Helper()
	require.Equal(t, fmt.Sprint(want), fmt.Sprint(got))
}

// allPairs returns two vectors that hold every pair of the values.
func allPairs[T any](values []T) (a, b []T) {
	for _, x := range values {
		for _, y := range values {
			a, b = append(a, x), append(b, y)
		}
	}
	return a, b
}

func requireOps[T any](t *testing.T, values []T, ops map[Op]func(x, y T) T) {
	a, b := allPairs(values)
	for op, f := range ops {
		t.Run(op.String()+"/"+reflect.TypeFor[T]().Name(), func(t *testing.T) {
			want := make([]T, len(a))
			for i := range want {
				want[i] = f(a[i], b[i])
			}
			requirePrintsAs(t, want, combined(t, op, a, b))
		})
	}
}

type anyInteger interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

func requireOrderedOps[T anyInteger | ~float32 | ~float64](t *testing.T, values []T) {
	requireOps(t, values, map[Op]func(x, y T) T{
		Sum:  func(x, y T) T { return x + y },
		Prod: func(x, y T) T { return x * y },
		Min:  func(x, y T) T { return min(x, y) },
		Max:  func(x, y T) T { return max(x, y) },
	})
}

func requireIntegerOps[T anyInteger](t *testing.T) {
	top := T(1) << (reflect.TypeFor[T]().Bits() - 1)
	values := []T{0, 1, 2, 3, 77, top - 1, top, top + 1, ^T(0)}
	requireOrderedOps(t, values)
	requireOps(t, values, map[Op]func(x, y T) T{
		And: func(x, y T) T { return x & y },
		Or:  func(x, y T) T { return x | y },
		Xor: func(x, y T) T { return x ^ y },
	})
	a, b := []Loc[T]{{top, 5}, {1, 9}}, []Loc[T]{{1, 7}, {1, 8}}
	lower, higher := a[0], b[0]
	if top > 1 {
		lower, higher = higher, lower
	}
	assert.Equal(t, []Loc[T]{lower, {1, 8}}, combined(t, MinLoc, a, b))
	assert.Equal(t, []Loc[T]{higher, {1, 8}}, combined(t, MaxLoc, a, b))
}

func awkwardFloats[T ~float32 | ~float64]() []T {
	return []T{0, T(math.Copysign(0, -1)), 1, -2.5, 0.1, 65504, T(math.Inf(1)), T(math.Inf(-1)), T(math.NaN())}
}

func TestOperatorsAgreeWithGo(t *testing.T) {
	type (
		celsius float32
		flag    bool
		count   uint16
	)
	for _, test := range []func(*testing.T){
		requireIntegerOps[int], requireIntegerOps[int8], requireIntegerOps[int16], requireIntegerOps[int32],
		requireIntegerOps[int64], requireIntegerOps[uint], requireIntegerOps[uint8], requireIntegerOps[uint16],
		requireIntegerOps[uint32], requireIntegerOps[uint64], requireIntegerOps[uintptr], requireIntegerOps[count],
	} {
		test(t)
	}
	requireOrderedOps(t, awkwardFloats[float32]())
	requireOrderedOps(t, awkwardFloats[float64]())
	requireOrderedOps(t, awkwardFloats[celsius]())
	requireOps(t, slices.Repeat([]flag{false, true}, 5), map[Op]func(x, y flag) flag{
		And: func(x, y flag) flag { return x && y },
		Or:  func(x, y flag) flag { return x || y },
		Xor: func(x, y flag) flag { return x != y },
	})
	requireComplexOps[complex64](t)
	requireComplexOps[complex128](t)
	requireHalfOps(t, NewFloat16)
	requireHalfOps(t, NewBFloat16)
}

func requireComplexOps[T complex64 | complex128](t *testing.T) {
	requireOps(t, []T{1, 1i, 2 - 3i, -0.5 + 7i, 1024.25i}, map[Op]func(x, y T) T{
		Sum:  func(x, y T) T { return x + y },
		Prod: func(x, y T) T { return x * y },
	})
}

func requireHalfOps[H interface{ Float32() float32 }](t *testing.T, round func(float32) H) {
	var values []H
	for _, f := range awkwardFloats[float32]() {
		values = append(values, round(f))
	}
	requireOps(t, values, map[Op]func(x, y H) H{
		Sum:  func(x, y H) H { return round(x.Float32() + y.Float32()) },
		Prod: func(x, y H) H { return round(x.Float32() * y.Float32()) },
		Min:  func(x, y H) H { return round(min(x.Float32(), y.Float32())) },
		Max:  func(x, y H) H { return round(max(x.Float32(), y.Float32())) },
	})
}

func TestComplexProductIsNotFused(t *testing.T) {
	// x*x needs 61 bits. A fused x*x - x*x would leave the rounding error of one product.
	const x = 1 + 0x1p-30
	got := combined(t, Prod, []complex128{complex(x, x), complex(x, x)}, []complex128{complex(x, x), complex(x, -x)})
	assert.Zero(t, real(got[0]))
	assert.Zero(t, imag(got[1]))
}

func TestLocRule(t *testing.T) {
	requireLocRule(t, func(f float32) float32 { return f })
	requireLocRule(t, func(f float32) float64 { return float64(f) })
	requireLocRule(t, NewFloat16)
	requireLocRule(t, NewBFloat16)
}

func requireLocRule[T any](t *testing.T, from func(float32) T) {
	nan, zero, minusZero := from(float32(math.NaN())), from(0), from(float32(math.Copysign(0, -1)))
	one, minusOne := from(1), from(-1)
	a := []Loc[T]{{one, 1}, {one, 4}, {one, 1}, {nan, 6}, {zero, 1}, {zero, 2}}
	b := []Loc[T]{{minusOne, 2}, {one, -3}, {nan, 2}, {nan, 5}, {minusZero, 2}, {minusZero, 1}}
	requirePrintsAs(t, []Loc[T]{{minusOne, 2}, {one, -3}, {nan, 2}, {nan, 5}, {minusZero, 1}, {minusZero, 1}}, combined(t, MinLoc, a, b))
	requirePrintsAs(t, []Loc[T]{{one, 1}, {one, -3}, {nan, 2}, {nan, 5}, {zero, 1}, {zero, 1}}, combined(t, MaxLoc, a, b))

	var locs []Loc[T]
	for _, value := range []T{nan, zero, minusZero, one, minusOne} {
		locs = append(locs, Loc[T]{value, 1}, Loc[T]{value, 2})
	}
	x, y := allPairs(locs)
	for _, op := range []Op{MinLoc, MaxLoc} {
		requirePrintsAs(t, combined(t, op, x, y), combined(t, op, y, x))
		for _, third := range locs {
			z := slices.Repeat([]Loc[T]{third}, len(x))
			requirePrintsAs(t, combined(t, op, combined(t, op, x, y), z), combined(t, op, x, combined(t, op, y, z)))
		}
	}
}

func requireMean[T any](t *testing.T, sum, want T) {
	r, err := Avg.bind(reflect.TypeFor[T]())
	require.NoError(t, err)
	sums := slices.Repeat([]T{sum}, 37)
	r.divide(memory.Bytes(sums), 3)
	assert.Equal(t, slices.Repeat([]T{want}, 37), sums)
}

func TestAvgDivides(t *testing.T) {
	requireMean[float32](t, 5, 5.0/3) // multiplying by a third would round otherwise
	requireMean[float64](t, 5, 5.0/3)
	requireMean[complex64](t, 3-6i, 1-2i)
	requireMean[complex128](t, 3-6i, 1-2i)
	requireMean(t, NewFloat16(5), NewFloat16(5.0/3))
	requireMean(t, NewBFloat16(5), NewBFloat16(5.0/3))
}

func TestNewOpNeverSeesAliases(t *testing.T) {
	requireNoAliases[[2]int32](t, 1)
	requireNoAliases[[2]int32](t, 2500)
	requireNoAliases[[5000]int32](t, 2) // an element larger than the spare buffer
}

func requireNoAliases[T [2]int32 | [5000]int32](t *testing.T, n int) {
	compose := NewOp("compose", false, func(dst, a, b []T) { // of x -> [0]*x + [1]
		for i := range dst {
			dst[i][0] = a[i][0] * b[i][0]
			dst[i][1] = a[i][0]*b[i][1] + a[i][1] + b[i][0]
		}
	})
	a, b, want := make([]T, n), make([]T, n), make([]T, n)
	for i := range int32(n) {
		a[i][0], a[i][1], b[i][0], b[i][1] = 2, i, 3, 5
		want[i][0], want[i][1] = 6, 13+i
	}
	assert.Equal(t, want, combined(t, compose, a, b))
}

func TestBindDescribesTheOperator(t *testing.T) {
	f := func(_, _, _ []int) {}
	for op, want := range map[Op]reduction{
		Sum:                     {name: "Sum", commutative: true},
		NewOp("Sum", true, f):   {name: `"Sum"`, commutative: true},
		NewOp("last", false, f): {name: `"last"`},
	} {
		got, err := op.bind(reflect.TypeFor[int]())
		require.NoError(t, err)
		got.combine = nil
		assert.Equal(t, want, got)
	}
}

func TestBindRefuses(t *testing.T) {
	type id int
	type pair struct{ Value, Other int64 }
	for _, c := range []struct {
		op   Op
		elem any
		want string
	}{
		{Op{}, 0, "the operator is the zero Op"},
		{Sum, true, "operator Sum applies to integers, floats and complex numbers, not to bool"},
		{Sum, [2]int{}, "not to [2]int"},
		{Sum, struct{ bits uint16 }{}, "not to struct { bits uint16 }"},
		{Min, 1i, "operator Min applies to integers and floats, not to complex128"},
		{Max, Loc[int]{}, "not to nbc.Loc[int]"},
		{Avg, 0, "operator Avg applies to floats and complex numbers, not to int"},
		{Xor, Float16{}, "operator Xor applies to integers and bools, not to nbc.Float16"},
		{MinLoc, 0.5, "operator MinLoc applies to nbc.Loc of an integer or a float, not to float64"},
		{MinLoc, pair{}, "not to nbc.pair"},
		{MaxLoc, Loc[complex64]{}, "not to nbc.Loc[complex64]"},
		{NewOp("mine", true, func(_, _, _ []int) {}), id(0), `operator "mine" applies to int, not to nbc.id`},
		{NewOp[int]("mine", true, nil), 0, `operator "mine" has a nil function`},
	} {
		_, err := c.op.bind(reflect.TypeOf(c.elem))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestScalarName(t *testing.T) {
	type weight Float16
	type gradient BFloat16
	for value, want := range map[any]string{
		0: "int" + strconv.Itoa(strconv.IntSize), uintptr(0): "uint" + strconv.Itoa(strconv.IntSize),
		byte(0): "uint8", true: "bool", 1i: "complex128", weight{}: "float16", gradient{}: "bfloat16",
		"": "", [1]int{}: "", Loc[int]{}: "",
	} {
		assert.Equal(t, want, scalarName(reflect.TypeOf(value)), "%T", value)
	}
}
