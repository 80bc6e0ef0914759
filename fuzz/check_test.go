package fuzz

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

// FuzzCheck compares the checker with a naive one that follows single bytes.
func FuzzCheck(f *testing.F) {
	f.Add(randomChoices(100))
	f.Fuzz(func(t *testing.T, data []byte) { _ = compareCheckers(t, data) })
}

func TestCheckerAgreesWithNaiveTwin(t *testing.T) {
	verdicts := map[error]int{}
	for seed := range 600 {
		verdicts[errors.Unwrap(compareCheckers(t, randomChoices(seed)))]++
	}
	for _, kind := range []error{nil, check.ErrUnmatched, check.ErrConflict, check.ErrDeadlock, check.ErrUnwritten, check.ErrResult} {
		require.Positive(t, verdicts[kind], "no job gave %v", kind)
	}
}

// compareCheckers returns the checker's verdict.
func compareCheckers(t *testing.T, data []byte) error {
	job := smallJob(t, data)
	text := schedule.Format(job)
	want, sound := runNaively(job)
	outputs, verdict := check.Results(job)
	require.Equal(t, sound, verdict == nil, "%v\n%s", verdict, text)
	if !sound {
		return verdict
	}

	got := firstContents(len(job))
	for _, o := range outputs {
		for i := range o.Len {
			got[o.Rank][schedule.Buffer(o.Buffer)][o.Offset+i].from = shifted(o.From, i)
		}
	}
	for rank := range job {
		for i := range smallBuffers {
			for offset, c := range want[rank][schedule.Buffer(i)] {
				require.True(t, slices.Equal(c.from, got[rank][schedule.Buffer(i)][offset].from), "rank %d b%d[%d]\n%s", rank, i, offset, text)
			}
		}
	}

	// What a job does is a specification that it meets, and anything else is not.
	require.NoError(t, check.Job(job, &check.Spec{Outputs: outputs}), text)
	for i := range outputs {
		other := slices.Clone(outputs)
		other[i].Len--
		require.ErrorIs(t, check.Job(job, &check.Spec{Outputs: other}), check.ErrResult, text)
		other[i].Len++
		other[i].From = shifted(other[i].From, 1)
		require.ErrorIs(t, check.Job(job, &check.Spec{Outputs: other, Commutative: true}), check.ErrResult, text)
	}
	return nil
}

// A cell is one byte: the bytes that it combines, and how they are bracketed.
type cell struct {
	from     []check.Input
	brackets string
}

type naiveMemory [smallBuffers + 1][smallLen]cell

func firstContents(size int) []naiveMemory {
	memories := make([]naiveMemory, size)
	for rank := range memories {
		for i := range smallBuffers {
			for offset := range uint64(smallLen) {
				memories[rank][schedule.Buffer(i)][offset] = cell{[]check.Input{{Rank: rank, Buffer: i, Offset: offset}}, "x"}
			}
		}
	}
	return memories
}

func shifted(from []check.Input, by uint64) []check.Input {
	from = slices.Clone(from)
	for i := range from {
		from[i].Offset += by
	}
	return from
}

// runNaively does any step that it can until none is left, and reports whether all was well.
func runNaively(job []*schedule.Schedule) (memories []naiveMemory, sound bool) {
	memories = firstContents(len(job))
	left := make([][][]schedule.Step, len(job))
	for rank, s := range job {
		if left[rank] = rounds(s); slices.ContainsFunc(left[rank], conflicts) {
			return nil, false
		}
	}
	current := func(rank int) []schedule.Step {
		if len(left[rank]) == 0 {
			return nil
		}
		return left[rank][0]
	}
	retire := func(rank, i int) {
		if left[rank][0] = slices.Delete(left[rank][0], i, i+1); len(left[rank][0]) == 0 {
			left[rank] = left[rank][1:]
		}
	}
	advance := func(rank int) (moved, ok bool) {
		for i, step := range current(rank) {
			var operands [][]cell
			if step.Kind() == schedule.Send {
				continue
			}
			for _, o := range inputs(step) {
				operands = append(operands, memories[rank][o.Slot][o.Offset:][:step.Len()])
			}
			if step.Kind().HasPeer() {
				peer := step.Peer()
				j := slices.IndexFunc(current(peer), func(s schedule.Step) bool {
					return s.Kind() == schedule.Send && s.Peer() == rank && s.Tag() == step.Tag()
				})
				if j < 0 {
					continue
				}
				send := current(peer)[j]
				if send.Len() != step.Len() {
					return false, false
				}
				operands = append(operands, memories[peer][send.Src().Slot][send.Src().Offset:][:step.Len()])
				if step.Kind() == schedule.RecvReduce && step.Order() == schedule.IncomingFirst {
					slices.Reverse(operands)
				}
				retire(peer, j)
			}
			retire(rank, i)
			return true, apply(memories[rank][step.Dst().Slot][step.Dst().Offset:], operands)
		}
		return false, true
	}
	for rank := 0; rank < len(job); rank++ {
		if moved, ok := advance(rank); !ok {
			return nil, false
		} else if moved {
			rank = -1
		}
	}
	return memories, len(slices.Concat(left...)) == 0
}

// apply copies one operand or reduces two, and reports whether they were fit for it.
func apply(dst []cell, operands [][]cell) bool {
	for _, cells := range operands {
		for i, c := range cells {
			first := cells[i-i%smallElem]
			if c.from == nil || len(operands) == 2 && (first.from[0].Offset%smallElem != 0 ||
				first.brackets != c.brackets || !slices.Equal(shifted(first.from, uint64(i%smallElem)), c.from)) {
				return false
			}
		}
	}
	for i, c := range operands[0] {
		if len(operands) == 2 {
			c = cell{slices.Concat(c.from, operands[1][i].from), "(" + c.brackets + operands[1][i].brackets + ")"}
		}
		dst[i] = c
	}
	return true
}

func conflicts(round []schedule.Step) bool {
	for i, writer := range round {
		for j, other := range round {
			if i == j || writer.Kind() == schedule.Send {
				continue
			}
			touched, dst := inputs(other), writer.Dst()
			if other.Kind() != schedule.Send {
				touched = append(touched, other.Dst())
			}
			for _, o := range touched {
				if o.Slot == dst.Slot && max(o.Offset, dst.Offset) < min(o.Offset+other.Len(), dst.Offset+writer.Len()) {
					return true
				}
			}
		}
	}
	return false
}
