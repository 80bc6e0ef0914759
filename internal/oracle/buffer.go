package oracle

import (
	"fmt"
	"slices"

	"github.com/rondo-hpc/rondo/nbc"
)

// checked is a buffer of any element type.
type checked interface {
	check() error
	free()
}

// A buffer is the memory of one argument, beside what it must hold after the
// call. Both start as the same noise, so whatever the twin does not expect to
// change is a guard.
type buffer[T comparable] struct {
	name       string
	live, want []T
	margin     int // guard elements at each end
	made       bool
}

func (b *buffer[T]) check() error {
	if slices.Equal(b.live, b.want) {
		return nil
	}
	var first, last, count int
	for i := range b.live {
		if b.live[i] != b.want[i] {
			if count == 0 {
				first = i
			}
			last, count = i, count+1
		}
	}
	return fmt.Errorf("%w: %s[%d] is %v, want %v; %d of its %d elements differ, up to index %d", ErrWrong,
		b.name, first-b.margin, b.live[first], b.want[first], count, len(b.live)-2*b.margin, last-b.margin)
}

func (b *buffer[T]) free() {
	if b.made {
		nbc.Free(b.live)
	}
}

// A shape places count elements in runs, whose starts are stride apart.
type shape struct{ count, run, stride int }

func dense(count int) shape { return shape{count, max(1, count), max(1, count)} }

func (s shape) extent() int { return max(0, (s.count/s.run-1)*s.stride+s.run) * min(1, s.count) }

// A span is a part of a buffer.
type span[T comparable] struct {
	live, want []T
	shape
}

// hold puts input in s, which must still be there after the call, unless a
// later expect says otherwise.
func (s span[T]) hold(values []T) {
	s.spread(s.live, values)
	s.spread(s.want, values)
}

// expect says what the call must leave in s.
func (s span[T]) expect(values []T) { s.spread(s.want, values) }

func (s span[T]) spread(to, values []T) {
	for i := range s.count / s.run {
		copy(to[i*s.stride:], values[i*s.run:(i+1)*s.run])
	}
}

func (s span[T]) view() nbc.View {
	if s.stride == s.run {
		return nbc.Contiguous(s.live)
	}
	return nbc.Strided(s.live, s.count/s.run, s.run, s.stride)
}

// An argument is a buffer cut into blocks, in each form that the API takes.
type argument[T comparable] struct {
	blocks []span[T]
	flat   []T
}

func (a argument[T]) list() (list [][]T) {
	for _, b := range a.blocks {
		list = append(list, b.live)
	}
	return list
}

func (a argument[T]) views() (views []nbc.View) {
	for _, b := range a.blocks {
		views = append(views, b.view())
	}
	return views
}

// only returns block i as an argument of its own, for a call in place.
func (a argument[T]) only(i int) argument[T] {
	return argument[T]{a.blocks[i : i+1], a.blocks[i].live}
}
