package nbc

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"github.com/rondo-hpc/rondo/nbc/internal/reduce"
)

// Op is a reduction operator. The zero Op is none, which suits only an
// [Istart] whose schedule does not reduce.
type Op struct{ def *opDef }

// The built-in operators go by an element's underlying type, so they apply to
// named types too. Floats include [Float16] and [BFloat16].
var (
	// Sum adds integers, which wrap, floats or complex numbers.
	Sum = Op{&opDef{name: "Sum", builtin: reduce.Sum, domain: numbers}}
	// Prod multiplies integers, which wrap, floats or complex numbers.
	Prod = Op{&opDef{name: "Prod", builtin: reduce.Prod, domain: numbers}}
	// Min is Go's min on integers or floats: NaN wins, and -0 is below +0.
	Min = Op{&opDef{name: "Min", builtin: reduce.Min, domain: ordered}}
	// Max is Go's max on integers or floats: NaN wins, and +0 is above -0.
	Max = Op{&opDef{name: "Max", builtin: reduce.Max, domain: ordered}}
	// Avg is the Sum of floats or complex numbers, then divided by the number
	// of ranks that took part. It overflows where that Sum does.
	Avg = Op{&opDef{name: "Avg", builtin: reduce.Sum, domain: "floats and complex numbers", mean: true}}
	// And is bitwise on integers and logical on bools.
	And = Op{&opDef{name: "And", builtin: reduce.And, domain: bitwise}}
	// Or is bitwise on integers and logical on bools.
	Or = Op{&opDef{name: "Or", builtin: reduce.Or, domain: bitwise}}
	// Xor is bitwise on integers and logical on bools.
	Xor = Op{&opDef{name: "Xor", builtin: reduce.Xor, domain: bitwise}}
	// MinLoc finds the Min of [Loc] values, and its index.
	MinLoc = Op{&opDef{name: "MinLoc", builtin: reduce.MinLoc, domain: located}}
	// MaxLoc finds the Max of [Loc] values, and its index.
	MaxLoc = Op{&opDef{name: "MaxLoc", builtin: reduce.MaxLoc, domain: located}}
)

// What the built-in operators apply to, as errors put it.
const (
	numbers = "integers, floats and complex numbers"
	ordered = "integers and floats"
	bitwise = "integers and bools"
	located = "nbc.Loc of an integer or a float"
)

// Loc is the element of [MinLoc] and [MaxLoc], for any integer or float T.
//
// The result's Value is what [Min] or [Max] gives, so NaN wins. Its Index is
// the lowest among the elements equal to that Value, where NaN equals NaN and
// -0 equals +0. Neither depends on the order of the ranks.
type Loc[T any] struct {
	Value T
	Index int64
}

// NewOp defines an operator on T, which must be associative. f sets each
// dst[i] from a[i] and b[i] alone, where a holds the lower ranks' part. If the
// operator is commutative, a and b may also come in any order.
//
// f gets equally long pieces of the vectors, and dst never shares memory with
// a or b. It must set all of dst, leave a and b unchanged, keep none of them,
// and make no call on a communicator. It may run on any goroutine, and on
// several at once. A panic in f fails the job with that cause.
//
// f's rank can do nothing else while f runs. So a call from f that has to wait for a
// rank, such as starting an operation, panics instead, which fails the job with
// [ErrAborted]. For [Comm.Abort] the cause is the one that f gave. f must not wait
// for another goroutine to make such a call either, which hangs.
//
// Ranks compare operators by name. Make each one once and keep it: cached
// schedules are found by the Op.
func NewOp[T any](name string, commutative bool, f func(dst, a, b []T)) Op {
	// The quotes keep the name apart from those of the built-in operators.
	def := &opDef{name: strconv.Quote(name), elem: reflect.TypeFor[T](), inRankOrder: !commutative}
	def.domain = def.elem.String()
	if f != nil {
		def.custom = reduce.Custom(f)
	}
	return Op{def}
}

// String returns the operator's name, in quotes if [NewOp] made it.
func (o Op) String() string {
	if o.def == nil {
		return "none"
	}
	return o.def.name
}

// Kernels names the instruction set that the built-in operators use on this
// machine, and says why. The choice never changes a result.
func Kernels() string { return reduce.Describe() }

type opDef struct {
	name   string
	domain string

	builtin reduce.Op
	mean    bool

	elem        reflect.Type // set by NewOp alone, as are the fields below
	custom      reduce.Kernel
	inRankOrder bool
}

// A reduction is an operator bound to an element type.
type reduction struct {
	name        string
	commutative bool
	combine     func(dst, a, b []byte)
	divide      func(buf []byte, by int) // nil except for Avg
}

// bind finds o's kernel for elements of type t, or says why there is none.
func (o Op) bind(t reflect.Type) (reduction, error) {
	def := o.def
	if def == nil {
		return reduction{}, errors.New("the operator is the zero Op")
	}
	r := reduction{name: def.name, commutative: !def.inRankOrder}
	switch {
	case def.elem == nil:
		scalar := scalarName(t)
		if def.domain == located {
			scalar = locScalarName(t)
		}
		r.combine = reduce.Find(def.builtin, reduce.Type(scalar))
		if def.mean {
			r.divide = reduce.Divider(reduce.Type(scalar))
		}
	case def.custom == nil:
		return reduction{}, fmt.Errorf("operator %s has a nil function", def.name)
	case def.elem == t:
		r.combine = def.custom
	}
	if r.combine == nil || def.mean && r.divide == nil {
		return reduction{}, fmt.Errorf("operator %s applies to %s, not to %v", def.name, def.domain, t)
	}
	return r, nil
}

// scalarName names t's representation, or returns "" if t is not a scalar.
func scalarName(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Int:
		return "int" + strconv.Itoa(t.Bits())
	case kind == reflect.Uint, kind == reflect.Uintptr:
		return "uint" + strconv.Itoa(t.Bits())
	case reflect.Bool <= kind && kind <= reflect.Complex128:
		return kind.String()
	case t.ConvertibleTo(reflect.TypeFor[Float16]()):
		return string(reduce.Float16)
	case t.ConvertibleTo(reflect.TypeFor[BFloat16]()):
		return string(reduce.BFloat16)
	}
	return ""
}

// locScalarName names the Value of a Loc, or returns "" if t is no Loc of a scalar.
func locScalarName(t reflect.Type) string {
	if t.Kind() != reflect.Struct || t.NumField() != 2 {
		return ""
	}
	value, index := t.Field(0), t.Field(1)
	if value.Name != "Value" || index.Name != "Index" || index.Type.Kind() != reflect.Int64 {
		return ""
	}
	return scalarName(value.Type)
}
