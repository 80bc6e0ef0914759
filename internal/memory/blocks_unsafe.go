package memory

import "unsafe"

// CopyBlocks copies count blocks of size bytes, which start every dstStride bytes in dst
// and every srcStride bytes in src. Both numbers are positive, and no block of dst
// overlaps one of src.
func CopyBlocks(dst, src []byte, dstStride, srcStride, size, count int) {
	_, _ = dst[(count-1)*dstStride+size-1], src[(count-1)*srcStride+size-1]
	to, from := unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(src))
	// For short blocks, as in a column, a call of copy would take most of the time.
	switch {
	case size < 2:
		copyWords[[1]byte](to, from, dstStride, srcStride, size, count)
	case size < 4:
		copyWords[[2]byte](to, from, dstStride, srcStride, size, count)
	case size < 8:
		copyWords[[4]byte](to, from, dstStride, srcStride, size, count)
	case size < 16:
		copyWords[[8]byte](to, from, dstStride, srcStride, size, count)
	case size <= 64:
		copyWords[[16]byte](to, from, dstStride, srcStride, size, count)
	default:
		for i := range count {
			copy(dst[i*dstStride:][:size], src[i*srcStride:])
		}
	}
}

// word is an array of bytes, which needs no alignment.
type word interface {
	[1]byte | [2]byte | [4]byte | [8]byte | [16]byte
}

// copyWords moves each block as words, the last of which may overlap the one before.
func copyWords[W word](dst, src unsafe.Pointer, dstStride, srcStride, size, count int) {
	var w W
	move := func(to, from int) { *(*W)(unsafe.Add(dst, to)) = *(*W)(unsafe.Add(src, from)) }
	last := size - len(w)
	if last == 0 {
		for to, from := 0, 0; count > 0; to, from, count = to+dstStride, from+srcStride, count-1 {
			move(to, from)
		}
		return
	}
	for to, from := 0, 0; count > 0; to, from, count = to+dstStride, from+srcStride, count-1 {
		move(to, from)
		for at := len(w); at < last; at += len(w) {
			move(to+at, from+at)
		}
		move(to+last, from+last)
	}
}
