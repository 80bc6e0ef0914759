package shm

import "math/bits"

// geometry sizes the memory of a pair of ranks.
type geometry struct {
	slots int // in each ring; a power of two
	cells [cellClasses]struct{ size, count int }
	eager int
}

const (
	smallCells = iota
	largeCells
	cellClasses

	smallCell = 1 << 10
	leadBody  = 32 << 10
	pageSize  = 4 << 10
)

// geometryFor shares a budget of large cells among a rank's peers, down to a
// floor at which a link still works.
func geometryFor(ranks, budget, largeCell int) geometry {
	const fewest, smallest = 4, 8 << 10
	share := 1 << (bits.Len(uint(budget/max(ranks-1, 1))) - 1)
	size := min(max(share/16, smallest), largeCell)
	count := min(max(share/size, fewest), 32)

	var g geometry
	g.slots = 8 * count
	g.cells[smallCells].size, g.cells[smallCells].count = smallCell, 2*count
	g.cells[largeCells].size, g.cells[largeCells].count = size, count
	g.eager = size * count / 2
	return g
}

func (g geometry) pairSize() int {
	size := lanesSize + 2*g.slots*slotSize
	for _, c := range g.cells {
		size += c.size * c.count
	}
	return roundUp(size, pageSize)
}

// pairIndex numbers the pairs of different ranks from zero.
func pairIndex(low, high int) int { return high*(high-1)/2 + low }

func roundUp[T int | int64](n, multiple T) T { return (n + multiple - 1) / multiple * multiple }
