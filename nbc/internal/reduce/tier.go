package reduce

import "strings"

// A vector body covers n bytes, a positive multiple of block, at any address.
const block = 64

type (
	combineBody func(dst, a, b *byte, n int)
	divideBody  func(dst *byte, n int, by float64)
)

type key struct {
	op Op
	t  Type
}

type bodies struct {
	combine map[key]combineBody
	divide  map[Type]divideBody
}

// A tier is the kernels of one instruction set. The zero tier is plain Go.
type tier struct {
	name    string
	needs   []string // CPU features
	missing []string // those that this machine lacks
	bodies
}

// best is the first tier that this machine can run, and why says so.
var best, why = choose(tiers())

func choose(tiers []tier) (tier, string) {
	var reasons []string
	for _, t := range tiers {
		if len(t.missing) == 0 {
			reasons = append(reasons, "the CPU has "+strings.Join(t.needs, ", "))
			return t, strings.Join(reasons, "; ")
		}
		reasons = append(reasons, t.name+" needs "+strings.Join(t.missing, ", "))
	}
	if len(reasons) == 0 {
		reasons = []string{"no vector kernels exist for this architecture"}
	}
	return tier{name: "plain Go"}, strings.Join(reasons, "; ")
}

// kernel runs the vector body over whole blocks and plain Go over the rest.
func (t tier) kernel(op Op, typ Type) Kernel {
	body, tail := t.combine[key{op, typ}], plain(typ)[op]
	if body == nil {
		return tail
	}
	return func(dst, a, b []byte) {
		if len(dst) < block {
			tail(dst, a, b)
			return
		}
		n := len(dst) &^ (block - 1)
		body(&dst[0], &a[0], &b[0], n)
		if n < len(dst) {
			tail(dst[n:], a[n:], b[n:])
		}
	}
}

func (t tier) divider(typ Type) func(buf []byte, by int) {
	body, tail := t.divide[typ], plainDivider(typ)
	if body == nil {
		return tail
	}
	return func(buf []byte, by int) {
		n := len(buf) &^ (block - 1)
		if n > 0 {
			body(&buf[0], n, float64(by))
		}
		if n < len(buf) {
			tail(buf[n:], by)
		}
	}
}
