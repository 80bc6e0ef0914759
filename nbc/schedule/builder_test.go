package schedule_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// These tests also run on SPARC through gccgo, so they keep to Go 1.18 without generics.

func at(buffer int, offset uint64) schedule.Operand {
	return schedule.Operand{Slot: schedule.Buffer(buffer), Offset: offset}
}

func scratch(offset uint64) schedule.Operand { return schedule.Operand{Offset: offset} }

// addEveryStep builds what testdata/every-step.txt says.
func addEveryStep(b *schedule.Builder) {
	b.Reset(schedule.Header{Name: "every step", Rank: 1, Size: 3, Elem: 8})
	b.Declare(schedule.Buffer(3), 24, true)
	b.Send(2, 7, at(1, 0), 16)
	b.Recv(0, 0, scratch(0), 16)
	b.Copy(at(0, 0), at(1, 16), 16)
	b.EndRound()
	b.Reduce(at(0, 0), scratch(0), at(0, 0), 16)
	b.RecvReduce(2, math.MaxUint32, at(0, 16), at(1, 0), 8, schedule.LocalFirst)
	b.RecvReduce(0, 0, at(0, 24), at(1, 8), 8, schedule.IncomingFirst)
	b.EndRound()
	b.Send(0, 0, scratch(0), 0)
}

func everyStep(t testing.TB) *schedule.Schedule {
	var b schedule.Builder
	addEveryStep(&b)
	s, err := b.Build()
	require.NoError(t, err)
	return s
}

func TestBuilderWorksOutWhatARunNeeds(t *testing.T) {
	s := everyStep(t)
	require.Equal(t, schedule.Header{Name: "every step", Rank: 1, Size: 3, Elem: 8}, s.Header())
	require.Equal(t, 3, s.Rounds())
	require.Equal(t, 4, s.Buffers())
	require.Equal(t, uint64(16), s.ScratchLen())
	require.True(t, s.Reduces())
	require.Len(t, s.Bytes(), s.EncodedLen())
	for i, want := range []uint64{32, 32, 0, 24, 0} {
		require.Equal(t, want, s.BufferLen(i), "buffer %d", i)
		require.Equal(t, i == 0 || i == 3, s.Writes(i), "buffer %d", i)
	}
}

func TestAccessors(t *testing.T) {
	step := everyStep(t).First()
	require.Equal(t, []any{schedule.Send, 2, uint32(7), at(1, 0), uint64(16)}, []any{step.Kind(), step.Peer(), step.Tag(), step.Src(), step.Len()})
	step = step.Next()
	require.Equal(t, []any{schedule.Recv, 0, scratch(0)}, []any{step.Kind(), step.Peer(), step.Dst()})
	step = step.Next()
	require.Equal(t, []any{schedule.Copy, at(0, 0), at(1, 16)}, []any{step.Kind(), step.Dst(), step.Src()})
	require.Equal(t, schedule.EndRound, step.Next().Kind())
	step = step.Next().Next()
	require.Equal(t, []any{schedule.Reduce, at(0, 0), scratch(0), at(0, 0)}, []any{step.Kind(), step.Dst(), step.Src(), step.Src2()})
	step = step.Next().Next()
	require.Equal(t, []any{schedule.RecvReduce, at(0, 24), at(1, 8), schedule.IncomingFirst}, []any{step.Kind(), step.Dst(), step.Src(), step.Order()})
	require.Equal(t, schedule.End, step.Next().Next().Next().Next().Kind())
}

func TestBuilderDropsWhatDoesNothing(t *testing.T) {
	var b schedule.Builder
	b.Reset(schedule.Header{Size: 1, Elem: 8})
	b.EndRound()
	b.Copy(at(0, 0), at(1, 0), 0)
	b.Copy(at(0, 8), at(0, 8), 8)
	b.Reduce(at(0, 0), at(1, 0), at(2, 0), 0)
	s, err := b.Build()
	require.NoError(t, err)
	require.Equal(t, schedule.End, s.First().Kind())
	require.Zero(t, s.Rounds()+s.Buffers())
}

func TestBuilderRefusesBadSteps(t *testing.T) {
	type builder = *schedule.Builder
	for want, add := range map[string]func(builder){
		"rank 1 is its own peer":           func(b builder) { b.Send(1, 0, at(0, 0), 8) },
		"peer 3 is not in a job of 3":      func(b builder) { b.Recv(3, 0, at(0, 0), 8) },
		"peer -1 is not":                   func(b builder) { b.Send(-1, 0, at(0, 0), 8) },
		"a buffer has at most":             func(b builder) { b.Send(0, 0, at(0, math.MaxUint64), 2) },
		"of scratch; it has at most":       func(b builder) { b.Recv(0, 0, scratch(schedule.MaxScratch), 1) },
		"buffers are numbered from 0":      func(b builder) { b.Recv(0, 0, at(-1, 0), 1) },
		"b0[4:12] overlaps source b0[0:8]": func(b builder) { b.Copy(at(0, 4), at(0, 0), 8) },
		"b1[4:16] is not whole":            func(b builder) { b.Reduce(at(0, 0), at(0, 0), at(1, 4), 12) },
		"b0[0:8] is not whole":             func(b builder) { b.RecvReduce(0, 0, at(0, 0), at(0, 0), 8, schedule.LocalFirst) },
		"partly overlaps input b0[12:36]":  func(b builder) { b.Reduce(at(0, 0), at(0, 12), at(1, 0), 24) },
		"unknown operand order 2":          func(b builder) { b.RecvReduce(0, 0, at(0, 0), at(0, 0), 12, 2) },
	} {
		var b schedule.Builder
		b.Reset(schedule.Header{Name: "x", Rank: 1, Size: 3, Elem: 12})
		b.Send(0, 0, at(0, 0), 8)
		b.EndRound()
		b.Send(0, 0, at(0, 0), 8)
		add(&b)
		b.Send(99, 0, at(0, 0), 8) // only the first mistake is reported
		_, err := b.Build()
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "round 1, step 1, byte 108")
	}
}

func TestBuilderRefusesBadHeaders(t *testing.T) {
	var b schedule.Builder
	_, err := b.Build()
	require.ErrorContains(t, err, "call Reset first")
	for want, h := range map[string]schedule.Header{
		"cannot have 0 ranks":    {},
		"rank 2 is not in a job": {Rank: 2, Size: 2},
		"1048577 ranks":          {Size: schedule.MaxRanks + 1},
		"the name has 256 bytes": {Size: 1, Name: strings.Repeat("n", 256)},
		"needs an element size":  {Size: 1},
	} {
		b.Reset(h)
		b.Reduce(at(0, 0), at(0, 0), at(1, 0), 8)
		_, err := b.Build()
		require.ErrorContains(t, err, want)
	}
}

func TestBuildIntoReplacesEverything(t *testing.T) {
	var b schedule.Builder
	s := everyStep(t)
	b.Reset(schedule.Header{Size: 2})
	b.Send(1, 0, at(0, 0), 1)
	require.NoError(t, b.BuildInto(s))
	fresh, err := b.Build()
	require.NoError(t, err)

	addEveryStep(&b) // neither shares the builder's memory
	require.Equal(t, fresh.Bytes(), s.Bytes())
	require.Equal(t, "schedule \"\"\nranks 2\n\nrank 0\n  round 0\n    send b0[0:1] to 1\n", s.String())
}

func TestZeroScheduleBelongsToNoJob(t *testing.T) {
	var s schedule.Schedule
	require.Equal(t, schedule.End, s.First().Kind())
	require.ErrorIs(t, schedule.Validate(s.Bytes()), schedule.ErrInvalid)
}
