package engine

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
)

func seeds(full uint64) uint64 {
	if testing.Short() {
		return max(full/10, 3)
	}
	return full
}

func randomJob(t testing.TB, seed uint64, ranks, calls int) *simulation {
	s := simulate(t, seed, ranks)
	var plans []func()
	for range s.random.IntN(4) {
		var stages []*call
		for range 1 + s.random.IntN(3) {
			stages = append(stages, s.randomCall(s.random.IntN(1<<(6+s.random.IntN(5)))))
		}
		plans = append(plans, s.plan(s.random.IntN(2), stages...))
	}
	for range calls {
		if len(plans) > 0 && s.random.IntN(5) == 0 {
			plans[s.random.IntN(len(plans))]()
			continue
		}
		count := s.random.IntN(1 << s.random.IntN(11))
		if s.random.IntN(3) > 0 {
			s.collective(s.random.IntN(2), count)
			continue
		}
		from, to := s.random.IntN(ranks), s.random.IntN(ranks)
		send, receive := s.message(from, to, s.random.Uint32N(2), count)
		s.scripts[to] = append(s.scripts[to], receive)
		s.scripts[from] = append(s.scripts[from], send)
	}
	return s
}

func TestRandomJobsUnderRandomInterleavings(t *testing.T) {
	for seed := range seeds(200) {
		randomJob(t, seed, 1+int(seed%7), 60).finish()
	}
}

func FuzzInterleavings(f *testing.F) {
	for seed := range uint64(6) {
		f.Add(seed, uint8(seed), uint8(40))
	}
	f.Fuzz(func(t *testing.T, seed uint64, ranks, calls uint8) {
		randomJob(t, seed, 1+int(ranks%9), int(calls)).finish()
	})
}

func TestSeedDecidesTheInterleaving(t *testing.T) {
	turns := func(seed uint64) int {
		s := randomJob(t, seed, 4, 30)
		s.finish()
		return s.turns
	}
	require.Equal(t, turns(5), turns(5))
	require.NotEqual(t, turns(5), turns(8))
}

func TestFloodOfEarlyMessagesIsBoundedAndBlocksNothing(t *testing.T) {
	for seed := range seeds(30) {
		s := simulate(t, seed, 2)
		var late []func()
		for range 500 {
			send, receive := s.message(0, 1, 1, s.random.IntN(100))
			s.scripts[0], late = append(s.scripts[0], send), append(late, receive)
		}
		s.collective(1, 50)
		send, receive := s.message(0, 1, 2, 300)
		s.scripts[0], s.scripts[1] = append(s.scripts[0], send), append(s.scripts[1], receive)

		receiver := s.engines[1]
		require.NoError(t, s.run(func() bool { return len(s.scripts[1]) == 0 && receiver.Finished() }))
		p, kept := &receiver.peers[0], 0
		p.early.each(func(t *transfer) { kept += t.cost() })
		require.LessOrEqual(t, kept, p.window+p.limits.Eager+messageCost)
		require.False(t, s.engines[0].Finished(), "the rest of the flood waits at its sender")

		s.scripts[1] = late
		s.finish()
	}
}

func TestSequenceNumbersPass32Bits(t *testing.T) {
	s := simulate(t, 1, 2)
	for _, groups := range s.groups {
		groups[1].next = math.MaxUint32 - 500
	}
	s.collective(0, 3)
	first := s.scripts[1][0] // rank 0 leaves it pending on the other group throughout
	for range 1000 {
		s.collective(1, 1)
	}
	s.scripts[1] = append(s.scripts[1][1:], first)
	s.finish()
}

func TestRanksThatSendEachOtherNothingAreCaught(t *testing.T) {
	for seed := range seeds(20) {
		s := simulate(t, seed, 2)
		for rank, e := range s.engines {
			shape := coll.Shape{Op: coll.Bcast, Rank: rank, Size: 2, Root: 1 - rank, Elem: tripleSize, Count: 1}
			e.Start(operation(e, vector(1)), s.groups[rank][0], compile(t, coll.Algorithms(coll.Bcast)[0], shape))
		}
		require.ErrorContains(t, s.run(s.finished), "but rank 1 called")
	}
}

func TestStopLeavesBuffersAlone(t *testing.T) {
	for seed := range seeds(60) {
		s := simulate(t, seed, 2)
		src, dst := s.data(5000), vector(5000)
		original := slices.Clone(src)
		ops := []*Operation{s.engines[0].NewOperation(), s.engines[1].NewOperation()}
		s.engines[0].StartSend(ops[0], s.groups[0][0], messageProgram(), memory.Bytes(src), 1, 0)
		s.engines[1].StartReceive(ops[1], s.groups[1][0], messageProgram(), memory.Bytes(dst), 0, 0)
		for range s.random.IntN(12) {
			s.engines[s.random.IntN(2)].Turn()
		}

		stopped := s.random.IntN(2)
		s.engines[stopped].Stop(func(*Operation) error { return errStalled })
		clear([][]triple{src, dst}[stopped])
		for range 2000 {
			s.engines[1-stopped].Turn()
		}
		if stopped == 1 {
			require.True(t, slices.Equal(vector(5000), dst), "written after the receive ended")
		} else if !ops[1].Running() {
			require.True(t, slices.Equal(original, dst), "later contents arrived as a success")
		}
	}
}

func TestSweepsLeaveALinkThatIsBeingReceivedFrom(t *testing.T) {
	frame := spell(messageHeader(eagerFrame, key{messageSeq, 0}, 0, 1), []byte{7})
	link := &scriptedLink{slices.Repeat(frame, 3*sweepEvery+5)}
	e, groups := newEngine(0, []Route{{}, {Link: link}})
	for range 3 * sweepEvery {
		require.True(t, e.ReceiveInline(groups[0], messageProgram().Description, make([]byte, 1), 1, 0))
	}
	for range 2 * sweepEvery {
		e.Turn()
	}
	require.Equal(t, 5, e.peers[1].early.count, "once the program stops, the rest is read")
}
