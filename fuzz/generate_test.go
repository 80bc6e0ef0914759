package fuzz

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// choices turns a fuzzer's bytes into decisions. Once used up, it gives zeros.
type choices []byte

func (c *choices) below(n int) int {
	if len(*c) == 0 {
		return 0
	}
	next := (*c)[0]
	*c = (*c)[1:]
	return int(next) % n
}

// extent is usually small, and otherwise close to a power of two.
func (c *choices) extent() uint64 {
	if n := c.below(256); n < 192 {
		return uint64(n % 16 * 8)
	}
	return 1<<c.below(65) + uint64(c.below(5)-2)
}

// randomChoices returns the same bytes for the same seed.
func randomChoices(seed int) []byte {
	data := make([]byte, 160)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(data)
	return data[:8+seed%(len(data)-8)]
}

// The shape of a small job. Every rank has all its buffers at their full length.
const (
	smallBuffers = 3
	smallLen     = 16
	smallElem    = 2
)

// smallJob makes valid schedules that mostly fit together, with transfers
// added at both ends, and that sometimes conflict, deadlock or read nothing.
func smallJob(t testing.TB, c choices) []*schedule.Schedule {
	size := 2 + c.below(3)
	builders := make([]schedule.Builder, size)
	for rank := range builders {
		builders[rank].Reset(schedule.Header{Name: "small", Rank: rank, Size: size, Elem: smallElem})
		for i := range smallBuffers {
			builders[rank].Declare(schedule.Buffer(i), smallLen, false)
		}
	}
	for steps := 0; steps < 14 && len(c) > 0; steps++ {
		rank, kind := c.below(size), c.below(32)
		peer, tag := (rank+1+c.below(size-1))%size, uint32(c.below(2))
		unit := smallElem
		if kind < 2 {
			unit = 1 // a plain transfer may split elements
		}
		n := uint64(c.below(smallLen/unit+1) * unit)
		operand := func(slot schedule.Slot) schedule.Operand {
			return schedule.Operand{Slot: slot, Offset: uint64(c.below((smallLen-int(n))/unit+1) * unit)}
		}
		dst := operand(schedule.Slot(c.below(smallBuffers + 1)))
		input := func() schedule.Operand {
			if o := operand(schedule.Slot((c.below(smallBuffers*5+1) + 4) / 5)); o.Slot != dst.Slot {
				return o
			}
			return dst
		}
		b := &builders[rank]
		switch {
		case kind < 12:
			builders[peer].Send(rank, tag, input(), n)
			b.Recv(peer, tag, dst, n)
		case kind < 21:
			builders[peer].Send(rank, tag, input(), n)
			b.RecvReduce(peer, tag, dst, input(), n, schedule.Order(c.below(2)))
		case kind < 25:
			b.Copy(dst, input(), n)
		case kind < 30:
			b.Reduce(dst, input(), input(), n)
		case kind == 30: // an exchange that deadlocks unless the receives share the sends' round
			b.Send(peer, tag, input(), 0)
			builders[peer].Send(rank, tag, input(), 0)
			for _, r := range []int{rank, peer} {
				if c.below(2) == 0 {
					builders[r].EndRound()
				}
				builders[r].Recv(rank+peer-r, tag, dst, 0)
			}
		case c.below(2) == 0:
			b.Send(peer, tag, input(), n)
		default:
			b.Recv(peer, tag, dst, n)
		}
		for _, r := range []int{rank, peer} {
			if c.below(8) < 6 {
				builders[r].EndRound()
			}
		}
	}
	job := make([]*schedule.Schedule, size)
	for rank := range job {
		var err error
		job[rank], err = builders[rank].Build()
		require.NoError(t, err)
	}
	return job
}

// goldens returns the contents of package schedule's golden files.
func goldens(t testing.TB, pattern string) (files [][]byte) {
	paths, err := filepath.Glob(filepath.Join("..", "nbc", "schedule", "testdata", pattern))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		files = append(files, data)
	}
	return files
}

// reseal gives data the right length and checksum, which a fuzzer cannot guess.
func reseal(data []byte) []byte {
	if data = slices.Clone(data); len(data) >= 24 {
		binary.LittleEndian.PutUint64(data[12:], uint64(len(data)))
		binary.LittleEndian.PutUint32(data[len(data)-4:], crc32.ChecksumIEEE(data[:len(data)-4]))
	}
	return data
}

// rounds lists a schedule's steps, round by round.
func rounds(s *schedule.Schedule) [][]schedule.Step {
	all := make([][]schedule.Step, s.Rounds())
	for round, step := 0, s.First(); step.Kind() != schedule.End; step = step.Next() {
		if step.Kind() == schedule.EndRound {
			round++
		} else {
			all[round] = append(all[round], step)
		}
	}
	return all
}

// inputs lists the operands that a step reads.
func inputs(step schedule.Step) []schedule.Operand {
	switch step.Kind() {
	case schedule.Recv:
		return nil
	case schedule.Reduce:
		return []schedule.Operand{step.Src(), step.Src2()}
	}
	return []schedule.Operand{step.Src()}
}
