//go:build !amd64 || race

package memory

// These are the plain twins of the amd64 routines. The race detector can see them.

func copyWholeLines(dst, src []byte) { copy(dst, src) }
func copyPastCaches(dst, src []byte) { copy(dst, src) }

// PrefetchWrite would start taking some cache lines from whichever CPU has them.
func PrefetchWrite(*uint32, int) {}

// PrefetchRead would start fetching a word's cache line.
func PrefetchRead(*uint32) {}

// Pause would tell the CPU that this is a spin loop.
func Pause() {}
