package shm

import (
	"sync/atomic"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// seat says whose turn it is on a CPU. Ranks that are bound to the same one share a
// seat, and any other rank has its own.
//
// A switch takes longer than several messages, so whoever leaves names the rank that
// followed it last time. Peers can then wait for that one while it is still on its way.
type seat struct {
	// turn holds the rank that left last, above the one that came or is expected. Here
	// ranks count from one, and zero is nobody.
	turn uint32
	// successor belongs to the rank whose board this is, whichever seat it uses.
	successor uint32
	_         [2*memory.CacheLine - 8]byte
}

const seatBits = 16

func turnOf(left, next int) uint32 { return uint32(left<<seatBits | next) }

func (s *seat) load() (left, next int) {
	turn := atomic.LoadUint32(&s.turn)
	return int(turn >> seatBits), int(uint16(turn))
}

// seatAll gives out the seats. cpus has the one CPU of each rank, or a negative number.
func (e *endpoint) seatAll(cpus []int32) {
	first := map[int32]int{}
	for rank, cpu := range cpus {
		if _, taken := first[cpu]; !taken || cpu < 0 {
			first[cpu] = rank
		}
		e.boards[rank].seat = &e.boards[first[cpu]].ownSeat
	}
}

func (e *endpoint) GiveWay(yield func()) {
	board, self := &e.boards[e.self], e.self+1
	memory.Publish(&board.seat.turn, turnOf(self, int(atomic.LoadUint32(&board.ownSeat.successor))))
	yield()
	left, next := board.seat.load()
	if next == self {
		return
	}
	if left != self {
		memory.Publish(&e.boards[left-1].ownSeat.successor, uint32(self))
	}
	memory.Publish(&board.seat.turn, turnOf(left, self))
}

func (l *link) Running() bool {
	_, next := l.endpoint.boards[l.peer].seat.load()
	return next == l.peer+1
}

func (l *link) Rival() bool {
	boards := l.endpoint.boards
	return boards[l.peer].seat == boards[l.endpoint.self].seat
}
