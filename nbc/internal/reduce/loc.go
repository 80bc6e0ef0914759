package reduce

// loc has the layout of nbc.Loc.
type loc[T any] struct {
	value T
	index int64
}

func minLoc[T number](dst, a, b []byte) {
	d, x, y := operands[loc[T]](dst, a, b)
	for i := range d {
		best := min(x[i].value, y[i].value)
		d[i] = loc[T]{best, holder(best, x[i], y[i])}
	}
}

func maxLoc[T number](dst, a, b []byte) {
	d, x, y := operands[loc[T]](dst, a, b)
	for i := range d {
		best := max(x[i].value, y[i].value)
		d[i] = loc[T]{best, holder(best, x[i], y[i])}
	}
}

// holder returns the lowest index that holds best, which is the minimum or the
// maximum of x and y. So if either is NaN, best is too.
func holder[T number](best T, x, y loc[T]) int64 {
	switch {
	case x.value != best && !isNaN(x.value):
		return y.index
	case y.value != best && !isNaN(y.value):
		return x.index
	}
	return min(x.index, y.index)
}

func isNaN[T number](x T) bool { return x != x } //nolint:gocritic // true of NaN alone
