package shm

import (
	"sync/atomic"

	"github.com/rondo-hpc/rondo/internal/memory"
)

const seatBits = 16

func turnOf(left, next int) uint32 { return uint32(left<<seatBits | next) }

func (s *seat) load() (left, next int) {
	turn := atomic.LoadUint32(&s.turn)
	return int(turn >> seatBits), int(uint16(turn))
}

// seatAll gives out the seats. cpus has the one CPU of each rank, or a negative number.
func (t *processes) seatAll(cpus []int32) {
	first := map[int32]int{}
	for rank, cpu := range cpus {
		if _, taken := first[cpu]; !taken || cpu < 0 {
			first[cpu] = rank
		}
		t.boards[rank].seat = &t.boards[first[cpu]].ownSeat
	}
}

func (t *processes) GiveWay(yield func()) {
	board, self := &t.boards[t.self], t.self+1
	memory.Publish(&board.seat.turn, turnOf(self, int(atomic.LoadUint32(&board.ownSeat.successor))))
	yield()
	left, next := board.seat.load()
	if next == self {
		return
	}
	if left != self {
		memory.Publish(&t.boards[left-1].ownSeat.successor, uint32(self))
	}
	memory.Publish(&board.seat.turn, turnOf(left, self))
}

func (l *processLink) Running() bool {
	_, next := l.endpoint.boards[l.peer].seat.load()
	return next == l.peer+1
}

func (l *processLink) Rival() bool {
	boards := l.endpoint.boards
	return boards[l.peer].seat == boards[l.endpoint.self].seat
}
