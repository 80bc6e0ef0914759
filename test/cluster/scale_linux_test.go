package cluster

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/testenv"
)

// rondoRun returns the command line that starts size ranks.
func rondoRun(t testing.TB, size int) []string {
	needProcesses(t)
	return []string{testenv.Build(t, "./cmd/rondo"), "run", "-n", fmt.Sprint(size), self(t)}
}

// launch runs a job that must succeed and print nothing but its ranks' reports.
func launch(t testing.TB, s script, transport string, args ...string) (reports []report) {
	cmd := command(t, s, transport, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s%s", out, &stderr)
	for line := range strings.Lines(string(out)) {
		reports = append(reports, parseReport(t, line))
	}
	return requireSuccess(t, reports)
}

func TestTwoHundredRanks(t *testing.T) {
	t.Parallel()
	args := rondoRun(t, 200)
	for _, transport := range processTransports {
		require.Len(t, launch(t, script{Play: alltoall, Bytes: 64}, transport, args...), 200)
	}
}

// ls prints any file that is left, which is then no report.
func TestTinyShmDirectory(t *testing.T) {
	t.Parallel()
	needRoot(t, "mount")
	const confine = `mount -t tmpfs -o size="$0" none /dev/shm && TMPDIR=/dev/shm "$@" && ls -A /dev/shm`
	args := rondoRun(t, 16)
	for _, limit := range []string{"64m", "1m"} {
		confined := append([]string{"unshare", "--mount", "sh", "-c", confine, limit}, args...)
		require.Len(t, launch(t, script{Play: alltoall, Bytes: 512 << 10}, "shm", confined...), 16)
	}
}

// BenchmarkLaunch has 64 processes start, pass a barrier and exit.
func BenchmarkLaunch(b *testing.B) {
	args := rondoRun(b, 64)
	for _, transport := range processTransports {
		b.Run(transport, func(b *testing.B) {
			for b.Loop() {
				launch(b, script{Play: barrier}, transport, args...)
			}
		})
	}
}

// BenchmarkGrowth times whole jobs of one Ialltoall with blocks of 1 KiB, and
// gives their memory per rank. That leaves out the kernel's socket buffers.
func BenchmarkGrowth(b *testing.B) {
	for _, size := range []int{4, 16, 64, 256} {
		args := rondoRun(b, size)
		for _, transport := range processTransports {
			b.Run(fmt.Sprint(transport, "/", size), func(b *testing.B) {
				var total int64
				for b.Loop() {
					for _, r := range launch(b, script{Play: alltoall, Bytes: 1 << 10}, transport, args...) {
						total += r.PSS
					}
				}
				b.ReportMetric(float64(total)/float64(b.N*size)/(1<<20), "PSS-MiB/rank")
			})
		}
	}
}
