//go:build !gccgo

package schedule_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

func TestHotPathsDoNotAllocate(t *testing.T) {
	var b schedule.Builder
	s := everyStep(t)
	data := s.Bytes()
	var built, valid error
	require.Zero(t, testing.AllocsPerRun(10, func() {
		addEveryStep(&b)
		built, valid = b.BuildInto(s), schedule.Validate(data)
	}))
	require.NoError(t, built)
	require.NoError(t, valid)
}

// addRing adds one rank's part in a ring reduce-scatter.
func addRing(b *schedule.Builder, size int) {
	b.Reset(schedule.Header{Name: "ring", Size: size, Elem: 8})
	b.Copy(at(0, 0), at(1, 0), 64)
	for i := range uint64(size - 1) {
		b.EndRound()
		b.Send(1, 0, at(0, 64*i), 64)
		b.RecvReduce(size-1, 0, at(0, 64*i+64), at(1, 64*i+64), 64, schedule.IncomingFirst)
	}
}

func BenchmarkBuildInto(b *testing.B) {
	var builder schedule.Builder
	var s schedule.Schedule
	b.ReportAllocs()
	for b.Loop() {
		addRing(&builder, 2)
		if err := builder.BuildInto(&s); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	var builder schedule.Builder
	addRing(&builder, 1024)
	ring, err := builder.Build()
	require.NoError(b, err)
	for _, s := range []*schedule.Schedule{everyStep(b), ring} {
		b.Run(s.Header().Name, func(b *testing.B) {
			data := s.Bytes()
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				if err := schedule.Validate(data); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
