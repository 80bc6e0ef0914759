package verbs

import "unsafe"

// Address returns the number by which a device knows buf's first byte. It is
// good for as long as buf is registered.
func Address(buf []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(buf)))) }
