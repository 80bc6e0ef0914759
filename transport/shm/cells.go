package shm

import (
	"sync/atomic"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// maxCells bounds the cells of one size that a pair has.
const maxCells = 64

// cellPool is one rank's share of a pair's cells of one size.
//
// A cell changes hands with the frame that it carries, and the cell read last is
// written next: its lines are already in this CPU's cache, so the write waits for
// nothing. A rank with more than its share returns its coldest. Cells 0 and 1 are
// the two sides' last resort and always go back, so that sending never depends on
// receiving.
type cellPool struct {
	memory []byte
	size   int
	share  uint32

	free       [maxCells]uint8 // a ring, from coldest to warmest
	cold, warm uint32
	own        uint8 // our last resort
	ownIsFree  bool

	given, taken *returns
	collected    uint32
}

const lastResorts = 2

func (p *cellPool) init(mem *[]byte, size, count, side int, given, taken *returns) {
	*p = cellPool{memory: carve[byte](mem, size*count), size: size, own: uint8(side), ownIsFree: true, given: given, taken: taken}
	// The sides' first cells are neighbours, so a quiet pair touches few pages.
	for cell := count - 2 + side; cell >= lastResorts; cell -= 2 {
		p.free[p.warm] = uint8(cell)
		p.warm++
	}
	p.share = p.warm
}

func (p *cellPool) cell(number uint8, n int) []byte { return p.memory[int(number)*p.size:][:n] }

func (p *cellPool) hasFree() bool {
	if p.cold == p.warm {
		p.collect()
	}
	return p.cold != p.warm || p.ownIsFree
}

func (p *cellPool) take() uint8 {
	if p.cold == p.warm {
		p.ownIsFree = false
		return p.own
	}
	p.warm--
	return p.free[p.warm%maxCells]
}

// collect takes in the cells that the peer has returned.
func (p *cellPool) collect() {
	for count := atomic.LoadUint32(&p.taken.count); p.collected != count; p.collected++ {
		if number := p.taken.cells[p.collected%maxCells]; number == p.own {
			p.ownIsFree = true
		} else {
			p.cold--
			p.free[p.cold%maxCells] = number
		}
	}
}

// keep takes a cell whose frame has been read.
func (p *cellPool) keep(number uint8) {
	if number < lastResorts {
		p.giveBack(number)
		return
	}
	p.collect()
	p.free[p.warm%maxCells] = number
	p.warm++
	for ; p.warm-p.cold > p.share; p.cold++ {
		p.giveBack(p.free[p.cold%maxCells])
	}
}

func (p *cellPool) giveBack(number uint8) {
	count := p.given.count
	p.given.cells[count%maxCells] = number
	memory.Publish(&p.given.count, count+1)
}
