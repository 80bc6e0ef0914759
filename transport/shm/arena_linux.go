package shm

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// arenaSize is a rank's stretch of the sparse file. Offsets are never used twice,
// so a peer's mapping of one cannot come to show another buffer. A 32-bit process
// can map only the first 16 TiB of a file.
const arenaSize = 1 << (36 + bits.UintSize/64*14)

func arenaStart(rank int) int64 { return int64(rank+1) * arenaSize }

// maxBlocks leaves the Go runtime enough of the 65,530 mappings that Linux allows.
const maxBlocks = 1 << 14

// arena hands out memory that peers can map.
type arena struct {
	fd        int
	next, end int64
	blocks    []block // by address
}

type block struct {
	bytes  []byte
	offset int64
}

func newArena(fd, rank int) arena {
	return arena{fd: fd, next: arenaStart(rank), end: arenaStart(rank + 1)}
}

func (a *arena) alloc(n int) ([]byte, func(), error) {
	if len(a.blocks) == maxBlocks {
		return nil, nil, fmt.Errorf("%d slices are in use, which is the most: free some, or make fewer and longer ones", maxBlocks)
	}
	align := int64(os.Getpagesize())
	if n >= memory.HugePage {
		align = memory.HugePage
	}
	offset := roundUp(a.next, align)
	if offset > a.end-int64(n) {
		return nil, nil, errors.New("this rank has used up its shared address space")
	}
	mapped, err := unix.Mmap(a.fd, offset, n, readWrite, unix.MAP_SHARED)
	if err != nil {
		return nil, nil, os.NewSyscallError("mmap", err)
	}
	a.next = offset + int64(n)
	at, _ := a.search(memory.Address(mapped))
	a.blocks = slices.Insert(a.blocks, at, block{mapped, offset})
	return mapped, func() {
		at, _ := a.search(memory.Address(mapped))
		a.blocks = slices.Delete(a.blocks, at, at+1)
		// Neither call can fail on a mapping of ours.
		_ = unix.Madvise(mapped, unix.MADV_REMOVE)
		_ = unix.Munmap(mapped)
	}, nil
}

func (a *arena) search(address uintptr) (int, bool) {
	return slices.BinarySearchFunc(a.blocks, address, func(b block, address uintptr) int {
		return cmp.Compare(memory.Address(b.bytes), address)
	})
}

// offsetOf returns where buf is in the file, if it is there.
func (a *arena) offsetOf(buf []byte) (int64, bool) {
	at, exact := a.search(memory.Address(buf))
	if !exact {
		if at--; at < 0 {
			return 0, false
		}
	}
	b := a.blocks[at]
	skip := memory.Address(buf) - memory.Address(b.bytes)
	return b.offset + int64(skip), skip+uintptr(len(buf)) <= uintptr(len(b.bytes))
}

// Peers' arenas are mapped read-only, in windows that overlap by the most that one
// Borrow returns.
const (
	windowStep = 64 << 20
	maxBorrow  = memory.HugePage
	maxWindows = 8 << (bits.UintSize / 64 * 7)
)

type windows struct {
	fd     int
	mapped map[int64][]byte
}

// view returns up to n bytes of the file, or nil if they cannot be mapped.
func (w *windows) view(offset int64, n int) []byte {
	start := offset &^ (windowStep - 1)
	window := w.mapped[start]
	if window == nil {
		if len(w.mapped) == 0 || len(w.mapped) == maxWindows {
			w.unmapAll()
			w.mapped = map[int64][]byte{}
		}
		var err error
		if window, err = unix.Mmap(w.fd, start, windowStep+maxBorrow, unix.PROT_READ, unix.MAP_SHARED); err != nil {
			return nil
		}
		w.mapped[start] = window
	}
	return window[offset-start:][:min(n, maxBorrow)]
}

func (w *windows) unmapAll() {
	for _, window := range w.mapped {
		_ = unix.Munmap(window) // cannot fail on a mapping of ours
	}
	w.mapped = nil
}
