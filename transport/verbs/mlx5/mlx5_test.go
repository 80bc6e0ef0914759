package mlx5

import (
	"encoding/hex"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport/verbs"
)

func newRegister(t testing.TB, blueFlame bool) *Register {
	r, err := NewRegister(filled(0xdd, 512), 256, blueFlame)
	require.NoError(t, err)
	return r
}

func newQueuePair(t testing.TB, r *Register) *QueuePair {
	q, err := NewQueuePair(QueuePairMemory{1, record(0, 0), make([]byte, 128*BlockSize), make([]byte, unit), unit, r})
	require.NoError(t, err)
	return q
}

func sendInline(q *QueuePair, n int) error {
	q.Post(&verbs.Request{Op: verbs.Send, Inline: filled(1, n)})
	return q.Ring()
}

func TestPushMatchesItsTwin(t *testing.T) {
	ring := memory.Bytes(make([]uint64, 4*BlockSize/8))
	for i := range ring {
		ring[i] = byte(i)
	}
	for blocks := range uint32(5) {
		for offset := uint32(0); offset < 4*BlockSize; offset += BlockSize {
			got, want := filled(0xdd, 512), filled(0xdd, 512)
			push(&got[4], &got[128], &ring[0], 0x1234, offset, 4*BlockSize-1, blocks)
			pushGo(&want[4], &want[128], &ring[0], 0x1234, offset, 4*BlockSize-1, blocks)
			require.Equal(t, want, got, "%d blocks from %d", blocks, offset)
		}
	}
}

func TestQueuePairsShareOneToggle(t *testing.T) {
	r := newRegister(t, true)
	var posting sync.WaitGroup
	for range 3 {
		q := newQueuePair(t, r)
		posting.Go(func() {
			for range 1001 {
				assert.NoError(t, sendInline(q, 8))
			}
		})
	}
	posting.Wait()
	assert.EqualValues(t, 256, r.toggle, "after an odd number of posts")
}

func TestWithoutBlueFlameDoorbellsStillAlternate(t *testing.T) {
	r := newRegister(t, false)
	q := newQueuePair(t, r)
	require.NoError(t, sendInline(q, 8))
	require.NoError(t, sendInline(q, 8))
	want := changes{{0, q.mem.SendRing[:8]}, {256, q.mem.SendRing[BlockSize:][:8]}}
	assert.Equal(t, want.over(0xdd, 512), r.mem)
	assert.False(t, r.BlueFlame())
}

func TestArm(t *testing.T) {
	q := queueWith(t, nil, entry, 4, 0xabcdef)
	for _, want := range []string{"00abcdef", "10abcdef", "20abcdef", "30abcdef", "00abcdef"} {
		require.NoError(t, q.Arm())
		assert.Equal(t, "00abcdef"+want, hex.EncodeToString(q.mem.Record))
		assert.Equal(t, "dd"+want+"00000007dd", hex.EncodeToString(q.mem.UAR[0x1f:0x29]))
		q.Notified()
	}
}

func TestOddMemoryIsRefused(t *testing.T) {
	mem := make([]byte, 1024)
	refused := func(text string, err error) { t.Helper(); assert.ErrorContains(t, err, text) }
	pair := func(m QueuePairMemory) error { _, err := NewQueuePair(m); return err }
	queue := func(m CompletionQueueMemory) error { _, err := NewCompletionQueue(m); return err }

	_, err := NewRegister(mem[:256], 256, true)
	refused("register", err)
	refused("record", pair(QueuePairMemory{Record: mem[4:]}))
	refused("send ring", pair(QueuePairMemory{Record: mem, SendRing: mem[:192]}))
	refused("stride 24", pair(QueuePairMemory{Record: mem, SendRing: mem, ReceiveRing: mem, ReceiveStride: 24}))
	refused("record", queue(CompletionQueueMemory{}))
	refused("32-byte", queue(CompletionQueueMemory{Record: mem, Ring: mem, EntrySize: 32}))
	refused("UAR", queue(CompletionQueueMemory{Record: mem, Ring: mem, EntrySize: 64}))
}

func TestSendDoesNotAllocate(t *testing.T) {
	q, request := newQueuePair(t, newRegister(t, true)), verbs.Request{Op: verbs.Send, Inline: make([]byte, 32)}
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		q.Post(&request)
		_ = q.Ring()
	}))
}

// The register is ordinary memory here, so this times the CPU's share alone.
func BenchmarkInlineSend(b *testing.B) {
	q, request := newQueuePair(b, newRegister(b, true)), verbs.Request{Op: verbs.Send, Inline: make([]byte, 32)}
	send := func(b *testing.B) {
		for b.Loop() {
			q.Post(&request)
			_ = q.Ring()
		}
	}
	b.Run("locked", send)
	q.mem.Register.Dedicate()
	b.Run("dedicated", send)
}

// Whatever a slot holds, Poll takes it exactly when the owner bit says so, and
// reports only bytes that are in it.
func FuzzCompletion(f *testing.F) {
	for _, v := range loadVectors(f).Completions {
		f.Add([]byte(v.CQE), v.Size == 2*entry, v.Consumer)
	}
	f.Fuzz(func(t *testing.T, slot []byte, wide bool, consumer uint32) {
		size := entry
		if wide {
			size = 2 * entry
		}
		q := queueWith(t, slot, size, 4, consumer)
		before := append([]byte(nil), q.mem.Ring...)
		slot = before[int(consumer%4)*size:][:size]
		last := slot[size-1]

		var c verbs.Completion
		polled, err := q.Poll(&c)

		ours := last < 0xf0 && uint32(last&1) == consumer/4&1
		require.Equal(t, ours, polled != (err != nil))
		if ours {
			consumer++
		}
		require.Equal(t, record(consumer&consumerMask, 0), q.mem.Record)
		require.Equal(t, before, q.mem.Ring)
		if polled {
			require.Equal(t, last>>4 >= entryRequesterError, c.Status != verbs.Success)
			require.Less(t, c.QueuePair, uint32(1<<24))
		}
		if polled && c.Scattered != nil {
			require.Len(t, c.Scattered, int(c.Length))
			require.Contains(t, string(slot), string(c.Scattered))
		}
	})
}
