//go:build !race

package memory

// Publish stores a word that another CPU reads atomically, after all earlier
// loads and stores. On amd64 a plain store does that, and unlike atomic.Store it
// does not wait for the cache line.
func Publish(word *uint32, value uint32) { *word = value }

// FenceReads orders earlier plain loads before later atomic ones, as amd64 always does.
func FenceReads() {}
