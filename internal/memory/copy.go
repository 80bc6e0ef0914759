package memory

// longCopy is the length from which the choice of instructions matters.
const longCopy = 2 << 10

// Copy copies src to dst, which is as long and does not overlap it. It is quicker than
// copy when another CPU has cached dst, since it does not fetch what it overwrites.
func Copy(dst, src []byte) {
	if len(src) < longCopy {
		copy(dst, src)
	} else {
		copyWholeLines(dst, src)
	}
}

// CopyUncached is Copy for a destination that will not be read soon.
func CopyUncached(dst, src []byte) {
	if len(src) < longCopy {
		copy(dst, src)
	} else {
		copyPastCaches(dst, src)
	}
}

// UncachedFrom is the size of a destination that is not worth keeping in the caches.
const UncachedFrom = 16 << 20
