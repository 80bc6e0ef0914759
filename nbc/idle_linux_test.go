package nbc_test

import (
	"context"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/nbc"
)

func cpuTime(t *testing.T) time.Duration {
	var usage unix.Rusage
	require.NoError(t, unix.Getrusage(unix.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestWaitingUsesNoCPU(t *testing.T) {
	if testing.Short() {
		t.Skip("emulators and the race detector use CPU of their own")
	}
	for _, name := range []string{"shm", "tcp", "verbs-model"} {
		succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
			debug.FreeOSMemory() // so that the runtime has no chores left from other tests
			require.NoError(t, nbc.Ibarrier(c).Wait(ctx))
			before := cpuTime(t)
			if c.Rank() == 0 {
				time.Sleep(time.Second)
			}
			require.NoError(t, nbc.Ibarrier(c).Wait(ctx))
			used := cpuTime(t) - before
			t.Log(name, used)
			require.Less(t, used, 2*20*time.Millisecond, "2%% for each of the two ranks")
		}, nbc.WithTransport(name))
	}
}
