package shm

import (
	"encoding/binary"
	"time"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// habits remembers how the program has treated the ordinary buffers that it sent
// lately. It only steers the choice between two correct ways to send.
type habits struct {
	index  map[extent]int
	known  []habit
	noHuge bool // the kernel has no huge pages for us
}

const maxHabits = 1024

type extent struct {
	address uintptr
	length  int
}

type habit struct {
	sample uint64
	loans  int // since the last pass
	huge   int // how far this pass has got
	passed time.Time
}

func (hs *habits) of(buf []byte) *habit {
	at := extent{memory.Address(buf), len(buf)}
	i, ok := hs.index[at]
	if !ok {
		if len(hs.known) == maxHabits {
			clear(hs.index)
			hs.known = hs.known[:0]
		}
		i, hs.known = len(hs.known), append(hs.known, habit{})
		hs.index[at] = i
	}
	return &hs.known[i]
}

// rewritten guesses from a few words whether buf has changed since the last call.
func (h *habit) rewritten(buf []byte) bool {
	const words = 8
	var sample uint64
	for i := range words {
		word := binary.LittleEndian.Uint64(buf[len(buf)/words&^(memory.CacheLine-1)*i:])
		sample = (sample+word)*0x9e3779b97f4a7c15 + 1
	}
	changed := sample != h.sample
	h.sample = sample
	return changed
}

// lend moves a buffer that is lent again and again to huge pages, since the kernel
// takes longer to pin small pages than to copy them. Each loan does a part. Passes
// recur, in case the runtime has split the pages since, but even one that finds
// nothing to do takes tens of microseconds.
func (hs *habits) lend(h *habit, buf []byte) {
	const part, loansPerPass, pause = 8 << 20, 3, 20 * time.Millisecond
	if h.loans++; h.loans < loansPerPass || hs.noHuge || time.Since(h.passed) < pause {
		return
	}
	n := min(part, len(buf)-h.huge)
	hs.noHuge = !memory.Collapse(buf[h.huge:][:n])
	if h.huge += n; h.huge == len(buf) {
		h.loans, h.huge, h.passed = 0, 0, time.Now()
	}
}
