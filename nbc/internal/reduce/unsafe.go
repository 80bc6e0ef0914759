package reduce

import (
	"unsafe"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// elements views bytes that are aligned for T as whole values of T.
func elements[T any](buf []byte) []T { return memory.Elements[T](buf, len(buf)/sizeOf[T]()) }

// operands views a kernel's arguments as slices that the compiler knows to be
// equally long. It is spelt out to stay within the budget for inlining.
func operands[T any](dst, a, b []byte) (d, x, y []T) {
	n := uintptr(len(dst)) / unsafe.Sizeof(d[0])
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(dst))), n),
		unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a))), n),
		unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

func sizeOf[T any]() int {
	var zero T
	return int(unsafe.Sizeof(zero))
}
