package mlx5

import "unsafe"

// push as it must not be written. A test builds the probe with this in its place.
func push(record, register, ring *byte, count, offset, mask, blocks uint32) {
	StoreWord(unsafe.Slice(record, 4), count)
	dst, src := unsafe.Slice(register, max(blocks*BlockSize, 8)), unsafe.Slice(ring, mask+1)
	copy(dst[copy(dst, src[offset:]):], src)
}

func writeBarrier() {}
func readBarrier()  {}
