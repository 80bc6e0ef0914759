package nbc

import (
	"fmt"
	"reflect"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// View is some elements of a slice, of any type. The zero View is empty.
type View struct {
	elem   *element // nil in the zero View
	buffer engine.Buffer
	err    error // reported by the call that is given the view
}

// Contiguous returns a view of all of buf.
func Contiguous[T any](buf []T) View {
	return View{elem: elementOf(reflect.TypeFor[T]()), buffer: engine.Buffer{Bytes: memory.Bytes(buf)}}
}

// Strided returns a view of a number of blocks of blockLen elements, which start
// stride elements apart from the start of buf. A column of a row-major matrix is
// Strided(m[column:], rows, 1, columns).
//
// The view that it is sent to or received from needs only the same type and number
// of elements.
func Strided[T any](buf []T, blocks, blockLen, stride int) View {
	switch {
	case blocks < 0 || blockLen < 0 || blocks > 1 && stride < blockLen:
		return View{err: fmt.Errorf("a Strided view cannot have %d blocks of %d elements at stride %d", blocks, blockLen, stride)}
	case blocks == 0 || blockLen == 0:
		return Contiguous(buf[:0])
	case blockLen > len(buf) || blocks > 1 && blocks-1 > (len(buf)-blockLen)/stride:
		return View{err: fmt.Errorf("a Strided view's %d blocks of %d elements at stride %d do not fit in %d elements", blocks, blockLen, stride, len(buf))}
	}
	v := Contiguous(buf[:(blocks-1)*stride+blockLen])
	if blocks > 1 && stride > blockLen {
		size := v.elem.size
		v.buffer.Block, v.buffer.Stride = blockLen*size, stride*size
	}
	return v
}

// element returns the view's element type, which is nil if the view is empty.
func (v *View) element() (*element, error) {
	switch {
	case v.elem == nil:
		return nil, v.err
	case len(v.buffer.Bytes) == 0:
		return nil, v.elem.err
	}
	return v.elem, v.elem.err
}
