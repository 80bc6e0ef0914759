package reduce

import "sync"

// spareBytes keeps a custom kernel's spare output in the first-level cache.
const spareBytes = 8 << 10

// Custom makes a kernel of a user's function, whose dst never shares memory
// with an input. A matrix product, say, would otherwise read what it has just
// written. The kernel is safe for concurrent use if f is.
func Custom[T any](f func(dst, a, b []T)) Kernel {
	spares := sync.Pool{New: func() any {
		spare := make([]T, max(1, spareBytes/sizeOf[T]()))
		return &spare
	}}
	return func(dst, a, b []byte) {
		d, x, y := operands[T](dst, a, b)
		if &d[0] != &x[0] && &d[0] != &y[0] {
			f(d, x, y)
			return
		}
		spare := spares.Get().(*[]T)
		for len(d) > 0 {
			n := min(len(d), len(*spare))
			f((*spare)[:n:n], x[:n:n], y[:n:n])
			copy(d, (*spare)[:n])
			d, x, y = d[n:], x[n:], y[n:]
		}
		spares.Put(spare)
	}
}
