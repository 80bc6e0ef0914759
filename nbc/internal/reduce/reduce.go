// Package reduce holds the kernels of the built-in reduction operators.
//
// Every kernel is written in plain Go. Most also have a vector body, generated
// from the table in gen/, that gives the same bits, except that one NaN may
// stand for another.
package reduce

//go:generate go run -C gen .

// A Kernel sets each element of dst to that of a combined with that of b. The
// three hold equally many whole, aligned elements. dst may be exactly a or b,
// and otherwise overlaps neither.
type Kernel func(dst, a, b []byte)

// Op is a built-in operator.
type Op uint8

// The operators. MinLoc and MaxLoc work on a value followed by an int64 index.
const (
	Sum Op = iota
	Prod
	Min
	Max
	And
	Or
	Xor
	MinLoc
	MaxLoc
)

// Type names a scalar by its representation.
type Type string

// The scalar types.
const (
	Bool       Type = "bool"
	Int8       Type = "int8"
	Int16      Type = "int16"
	Int32      Type = "int32"
	Int64      Type = "int64"
	Uint8      Type = "uint8"
	Uint16     Type = "uint16"
	Uint32     Type = "uint32"
	Uint64     Type = "uint64"
	Float16    Type = "float16"
	BFloat16   Type = "bfloat16"
	Float32    Type = "float32"
	Float64    Type = "float64"
	Complex64  Type = "complex64"
	Complex128 Type = "complex128"
)

// Find returns the fastest kernel for op on t, or nil if op does not apply to t.
func Find(op Op, t Type) Kernel { return best.kernel(op, t) }

// Divider returns the function that turns sums of t into means, or nil if t is
// neither floating-point nor complex.
func Divider(t Type) func(buf []byte, by int) { return best.divider(t) }

// Describe names the kernels in use, and says why they were chosen.
func Describe() string { return best.name + " (" + why + ")" }
