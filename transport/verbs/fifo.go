package verbs

// fifo is a queue that stops allocating once it has been at its longest.
type fifo[T any] struct {
	items      []T // a power of two of them
	head, size int
}

func (f *fifo[T]) push(item T) {
	if f.size == len(f.items) {
		grown := make([]T, max(2*f.size, 8))
		copy(grown[copy(grown, f.items[f.head:]):], f.items[:f.head])
		f.items, f.head = grown, 0
	}
	f.items[(f.head+f.size)&(len(f.items)-1)] = item
	f.size++
}

func (f *fifo[T]) front() *T { return &f.items[f.head] }

func (f *fifo[T]) pop() T {
	var zero T
	item := f.items[f.head]
	f.items[f.head] = zero
	f.head = (f.head + 1) & (len(f.items) - 1)
	f.size--
	return item
}
