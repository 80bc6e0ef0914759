package memory

// Copy copies src to dst, which is as long and does not overlap it.
func Copy(dst, src []byte) { copy(dst, src) }

// CopyUncached is Copy for a destination that will not be read soon.
func CopyUncached(dst, src []byte) { copy(dst, src) }

// UncachedFrom is the size of a destination that is not worth keeping in the caches.
var UncachedFrom = 16 << 20
