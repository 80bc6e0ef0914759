package cluster

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/oracle"
	"github.com/rondo-hpc/rondo/internal/testenv"
	"github.com/rondo-hpc/rondo/nbc"
)

// hugeWords of 8 bytes end some megabytes past 2³¹ bytes, and not on a boundary of any piece.
const hugeWords = 1<<28 + 1<<19 + 3

func TestBroadcastPastTwoGibibytes(t *testing.T) {
	needProcesses(t)
	needMemory(t, 5<<30)
	for name, s := range map[string]setup{
		"shm":           {script: script{Play: hugeBcast}, transport: "shm"},
		"shm from Make": {script: script{Play: hugeBcastMade}, transport: "shm"},
		"tcp":           {script: script{Play: hugeBcast}, transport: "tcp"},
	} {
		t.Run(name, func(t *testing.T) {
			s.size, s.env = 2, []string{"RONDO_ALGORITHM=bcast=linear"} // which sends the buffer as one message
			root := requireSuccess(t, start(t, s).reports())[0]
			assert.Greater(t, root.Sent[s.transport], uint64(1<<31))
		})
	}
}

func needMemory(t *testing.T, bytes int64) {
	available, err := procBytes("/proc/meminfo", "MemAvailable")
	require.NoError(t, err)
	if text, err := os.ReadFile("/sys/fs/cgroup/memory.max"); err == nil {
		var limit int64
		if _, err := fmt.Sscan(string(text), &limit); err == nil { // "max" means none
			available = min(available, limit)
		}
	}
	if available < bytes {
		testenv.Missing(t, "needs %d MiB of memory, and %d MiB are available", bytes>>20, available>>20)
	}
}

// playHugeBcast does without the oracle, whose copies would triple the memory.
// No two words are equal and none is zero, so one that is misplaced or missing shows.
func playHugeBcast(ctx context.Context, a *actor) (err error) {
	word := func(i int) uint64 { return uint64(i+1) * 0x9e3779b97f4a7c15 }
	var buf []uint64
	if a.Play == hugeBcast {
		buf = make([]uint64, hugeWords)
	} else if buf, err = nbc.Make[uint64](a.comm, hugeWords); err != nil {
		return err
	}
	defer nbc.Free(buf)
	for i := 0; a.Rank == 0 && i < len(buf); i++ {
		buf[i] = word(i)
	}
	if err := nbc.Ibcast(a.comm, buf, 0).Wait(ctx); err != nil {
		return err
	}
	for i, got := range buf {
		if got != word(i) {
			return fmt.Errorf("%w: word %#x is %#x, want %#x", oracle.ErrWrong, i, got, word(i))
		}
	}
	return nil
}
