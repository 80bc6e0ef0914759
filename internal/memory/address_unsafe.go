// Package memory holds the few operations on memory that plain Go does not
// offer, or not quickly enough.
package memory

import (
	"reflect"
	"unsafe"
)

// Address returns where b starts.
func Address(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }

// Overlap reports whether a and b share a byte.
func Overlap(a, b []byte) bool {
	return len(a) > 0 && len(b) > 0 &&
		Address(a) < Address(b)+uintptr(len(b)) && Address(b) < Address(a)+uintptr(len(a))
}

// Bytes returns the memory of s.
func Bytes[T any](s []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(element)))
}

// Elements returns b, which is aligned for T, as n elements. T has no pointers.
func Elements[T any](b []byte, n int) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

// CacheLine is the alignment of what Aligned returns.
const CacheLine = 64

// Aligned returns n zeroed bytes of the heap that start a cache line.
func Aligned(n int) []byte {
	b := make([]byte, n+CacheLine-1)
	skip := int(-Address(b) % CacheLine)
	return b[skip : skip+n : skip+n]
}

// SameType is a == b without a call.
func SameType(a, b reflect.Type) bool {
	type words struct{ methods, value unsafe.Pointer }
	return (*words)(unsafe.Pointer(&a)).value == (*words)(unsafe.Pointer(&b)).value
}
