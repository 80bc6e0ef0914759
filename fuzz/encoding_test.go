package fuzz

import (
	"bytes"
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// FuzzDecode gives the decoder arbitrary bytes, at every alignment.
func FuzzDecode(f *testing.F) {
	for _, data := range goldens(f, "*.rsc") {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, data := range [][]byte{raw, reseal(raw)} {
			s, verdict := schedule.Decode(data)
			block := make([]byte, len(data)+8)
			for offset := range 8 {
				placed := block[offset : offset+len(data) : offset+len(data)]
				copy(placed, data)
				require.Equal(t, verdict, schedule.Validate(placed))
			}
			if verdict == nil {
				require.Equal(t, data, s.Bytes())
				requireSound(t, s)
				continue
			}
			var located *schedule.Error
			require.ErrorAs(t, verdict, &located)
			require.LessOrEqual(t, located.Offset, len(data))
		}
		if job, err := schedule.Read(bytes.NewReader(raw)); err == nil {
			requireSoundJob(t, job)
		}
	})
}

// FuzzBuild makes arbitrary calls on a builder.
func FuzzBuild(f *testing.F) {
	for seed := range 16 {
		f.Add("name", randomChoices(seed))
	}
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		c := choices(data)
		operand := func() schedule.Operand {
			return schedule.Operand{Slot: schedule.Slot(c.below(6)), Offset: c.extent()}
		}
		var b schedule.Builder
		b.Reset(schedule.Header{Name: name, Rank: c.below(4), Size: 3 + c.below(256), Elem: c.extent()})
		for len(c) > 0 {
			switch c.below(7) {
			case 0:
				b.Send(c.below(16)-1, uint32(c.extent()), operand(), c.extent())
			case 1:
				b.Recv(c.below(16)-1, uint32(c.extent()), operand(), c.extent())
			case 2:
				b.RecvReduce(c.below(16)-1, uint32(c.extent()), operand(), operand(), c.extent(), schedule.Order(c.below(3)))
			case 3:
				b.Copy(operand(), operand(), c.extent())
			case 4:
				b.Reduce(operand(), operand(), operand(), c.extent())
			case 5:
				b.Declare(operand().Slot, c.extent(), c.below(2) == 0)
			default:
				b.EndRound()
			}
		}
		if s, err := b.Build(); err == nil {
			requireSound(t, s)
		}
	})
}

// FuzzText gives the parser arbitrary text.
func FuzzText(f *testing.F) {
	for _, text := range goldens(f, "*.txt") {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		job, err := schedule.Parse(text)
		if err == nil {
			requireSoundJob(t, job)
			return
		}
		var located *schedule.Error
		require.ErrorAs(t, err, &located)
		require.LessOrEqual(t, located.Line, len(text))
	})
}

func requireSoundJob(t *testing.T, job []*schedule.Schedule) {
	again, err := schedule.Parse([]byte(schedule.Format(job)))
	require.NoError(t, err)
	for rank, s := range job {
		if s != nil {
			require.Equal(t, rank, s.Header().Rank)
			require.True(t, bytes.Equal(s.Bytes(), again[rank].Bytes()), "rank %d changed as text", rank)
			requireSound(t, s)
		}
	}
}

// requireSound holds a schedule to the promises that the engine relies on, and
// takes it through bytes and through text.
func requireSound(t *testing.T, s *schedule.Schedule) {
	h := s.Header()
	for _, step := range slices.Concat(rounds(s)...) {
		kind, n := step.Kind(), step.Len()
		if kind.HasPeer() {
			require.True(t, step.Peer() >= 0 && step.Peer() < h.Size && step.Peer() != h.Rank, step)
		}
		operands := inputs(step)
		if kind != schedule.Send {
			dst := step.Dst()
			require.True(t, n == 0 || dst.Slot == schedule.Scratch || s.Writes(int(dst.Slot)-1), step)
			for _, src := range operands {
				apart := max(src.Offset, dst.Offset) - min(src.Offset, dst.Offset)
				require.True(t, src.Slot != dst.Slot || apart >= n || apart == 0 && kind.Reduces(), step)
			}
			operands = append(operands, dst)
		}
		for _, o := range operands {
			room := s.ScratchLen()
			if o.Slot != schedule.Scratch {
				require.LessOrEqual(t, int(o.Slot), s.Buffers(), step)
				room = s.BufferLen(int(o.Slot) - 1)
			}
			end, carry := bits.Add64(o.Offset, n, 0)
			require.True(t, carry == 0 && end <= room, step)
			require.True(t, !kind.Reduces() || s.Reduces() && o.Offset%h.Elem == 0 && n%h.Elem == 0, step)
		}
	}

	decoded, err := schedule.Decode(s.Bytes())
	require.NoError(t, err)
	require.Equal(t, s.String(), decoded.String())
	parsed, err := schedule.Parse([]byte(s.String()))
	require.NoError(t, err)
	require.True(t, bytes.Equal(s.Bytes(), parsed[h.Rank].Bytes()), "changed as text:\n%v", s)
	if s.Buffers() < 100 {
		require.Contains(t, s.Dump(), "checksum\n")
	}
}
