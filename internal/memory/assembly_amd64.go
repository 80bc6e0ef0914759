//go:build !race

package memory

import "github.com/klauspost/cpuid/v2"

var hasFastStrings, hasAVX2 = cpuid.CPU.Supports(cpuid.ERMS), cpuid.CPU.Supports(cpuid.AVX2)

func copyWholeLines(dst, src []byte) {
	if hasFastStrings {
		moveString(&dst[:len(src)][0], &src[0], len(src))
	} else {
		copy(dst, src)
	}
}

func copyPastCaches(dst, src []byte) {
	if !hasAVX2 {
		copy(dst, src)
		return
	}
	start := copy(dst[:-Address(dst)%CacheLine], src)
	end := start + (len(src)-start)&^(CacheLine-1)
	streamLines(&dst[start:end][0], &src[start], end-start)
	copy(dst[end:], src[end:])
}

//go:noescape
func moveString(dst, src *byte, n int)

//go:noescape
func streamLines(dst, src *byte, n int)

// PrefetchWrite starts taking some cache lines, at least one, from whichever CPU has
// them.
//
//go:noescape
func PrefetchWrite(first *uint32, lines int)

// PrefetchRead starts fetching a word's cache line, and does not wait for it.
//
//go:noescape
func PrefetchRead(word *uint32)

// Pause tells the CPU that this is a spin loop.
func Pause()
