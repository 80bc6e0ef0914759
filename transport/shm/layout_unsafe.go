package shm

import (
	"unsafe"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport"
)

// A pair of ranks shares, in this order:
//
//	2 lanes' counters
//	2 rings of slots, one for each direction
//	small cells
//	large cells
//
// Every word is in the host's byte order, and atomic ones are 32 bits wide, which
// all CPUs can share between processes.

// slot is one frame, in one cache line. A body that does not fit is in a cell.
type slot struct {
	stamp  uint32 // the frame's number in its direction; written last
	body   uint32 // its length, above the number of its cell
	header transport.Header
	inline [inlineBody]byte
}

const inlineBody = 32

// lane holds what the reader of one direction tells its writer. Each part has its
// own pair of cache lines, since CPUs fetch lines in pairs.
type lane struct {
	released uint32 // the stamp of the last frame released
	_        [2*memory.CacheLine - 4]byte
	returns  [cellClasses]returns
}

// returns is a ring of cells given back.
type returns struct {
	count uint32
	cells [maxCells]uint8
	_     [2*memory.CacheLine - 4 - maxCells]byte
}

const (
	slotSize  = int(unsafe.Sizeof(slot{}))
	lanesSize = 2 * int(unsafe.Sizeof(lane{}))
)

// carve takes n elements from the front of mem.
func carve[T any](mem *[]byte, n int) []T {
	var element T
	part := (*mem)[:n*int(unsafe.Sizeof(element))]
	*mem = (*mem)[len(part):]
	return memory.Elements[T](part, n)
}

func contactWords(ranks int) int { return roundUp(ranks, memory.CacheLine/4) }

func boardsSize(ranks int) int { return ranks * (int(unsafe.Sizeof(status{})) + 4*contactWords(ranks)) }

func boardsIn(mem []byte, ranks int) []board {
	statuses := carve[status](&mem, ranks)
	boards := make([]board, ranks)
	for i := range boards {
		boards[i] = board{&statuses[i], carve[uint32](&mem, contactWords(ranks)), &statuses[i].ownSeat}
	}
	return boards
}

// heapBytes returns memory that another goroutine keeps alive. Go's heap does not
// move.
func heapBytes(address uintptr, n int) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), n)
}
