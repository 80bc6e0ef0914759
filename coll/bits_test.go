package coll_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/coll/prove"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// mix is an operator whose result shows the order and the grouping of its operands.
func mix(a, b uint64) uint64 { return (a ^ a>>29 + 1) * (b*2 + 0x9e3779b97f4a7c15) }

// A player runs one rank's schedule on elements that stand for so many bytes each, with unlimited buffering.
type player struct {
	step   schedule.Step
	memory [3][]uint64 // scratch, dst and src
	inbox  map[int][][]uint64
}

// play runs a reduction and returns each rank's result.
func play(t *testing.T, a *coll.Algorithm, c prove.Call) map[int][]uint64 {
	job, err := c.Compile(a)
	require.NoError(t, err)
	players := make([]player, c.Size)
	for rank, s := range job {
		data := make([]uint64, 2*c.Count*uint64(c.Size))
		for i := range data {
			data[i] = mix(uint64(rank), uint64(i))
		}
		players[rank] = player{s.First(), [3][]uint64{make([]uint64, s.ScratchLen()/c.Elem), data, slices.Clone(data)}, map[int][][]uint64{}}
	}
	for moved := true; moved; {
		moved = false
		for rank := range players {
			for p := &players[rank]; p.step.Kind() != schedule.End && p.try(players, rank, c.Elem); moved = true {
				p.step = p.step.Next()
			}
		}
	}
	results := map[int][]uint64{}
	for _, o := range c.Spec().Outputs {
		if len(o.From) > 1 {
			results[o.Rank] = players[o.Rank].memory[1+o.Buffer][o.Offset/c.Elem:][:o.Len/c.Elem]
		}
	}
	return results
}

// try does the next step, unless its message has not come.
func (p *player) try(players []player, rank int, elem uint64) bool {
	step, kind := p.step, p.step.Kind()
	at := func(o schedule.Operand) []uint64 { return p.memory[o.Slot][o.Offset/elem:][:step.Len()/elem] }
	var left, right []uint64
	if kind.HasSrc() {
		left = at(step.Src())
	}
	switch kind {
	case schedule.EndRound:
		return true
	case schedule.Send:
		inbox := players[step.Peer()].inbox
		inbox[rank] = append(inbox[rank], slices.Clone(left))
		return true
	case schedule.Reduce:
		right = at(step.Src2())
	case schedule.Recv, schedule.RecvReduce:
		queue := p.inbox[step.Peer()]
		if len(queue) == 0 {
			return false
		}
		right, p.inbox[step.Peer()] = queue[0], queue[1:]
		if kind == schedule.Recv || step.Order() == schedule.IncomingFirst {
			left, right = right, left
		}
	}
	for i, dst := 0, at(step.Dst()); i < len(dst); i++ {
		if kind.Reduces() {
			dst[i] = mix(left[i], right[i])
		} else {
			dst[i] = left[i]
		}
	}
	return true
}

func TestBitsDoNotDependOnWorkingInPlace(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, a *coll.Algorithm) {
		if !a.Op.Reduces() {
			return
		}
		for _, size := range []int{2, 3, 7, 8} {
			// Elements are long, so that a few of them fill several segments.
			c := prove.Call{Op: a.Op, Size: size, Root: size - 2, Elem: 200 << 10, Count: 23, Hosts: place(size, placements[1])}
			c.Commutative = size%2 == 0 || !a.Supports(c.Shape(0))
			want := play(t, a, c)
			require.True(t, len(want) > 0 || size == 2)
			for _, c.InPlace = range inPlaces[1:] {
				require.Equal(t, want, play(t, a, c), "%d ranks", size)
			}
		}
	})
}
