//go:build linux

package launch

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/testenv"
)

const ranks = 4

// launcher is a command line that lacks only the program.
type launcher []string

// run returns the job's output, and the launcher's exit status.
func (l launcher) run(t testing.TB, program ...string) (string, int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, l[0], slices.Concat(l[1:], program)...)
	cmd.Env = append(os.Environ(), "RONDO_INTERFACE=lo")
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	require.NoError(t, ctx.Err(), "%s", out)
	return string(out), cmd.ProcessState.ExitCode()
}

func actor(t testing.TB, args ...string) []string {
	self, err := os.Executable()
	require.NoError(t, err)
	return append([]string{self, "act"}, args...)
}

func TestLaunchers(t *testing.T) {
	if testing.Short() {
		t.Skip("starts launchers")
	}
	rondo, transpose := testenv.Build(t, "./cmd/rondo"), testenv.Build(t, "./examples/transpose")
	hydra := launcher{"mpiexec.mpich", "-launcher", "fork", "-iface", "lo"}
	for _, c := range []struct {
		name     string
		launcher launcher
	}{
		{"rondo", launcher{rondo, "run"}},
		{"mpich", hydra},
		{"mpich by port", slices.Concat(hydra, launcher{"-pmi-port", "-hosts", "127.0.0.1"})},
		{"mpich on two hosts", slices.Concat(hydra, launcher{"-hosts", "127.0.0.1,127.0.0.2"})},
		{"openmpi", launcher{"mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, c.launcher[0])
			l := slices.Concat(c.launcher, launcher{"-n", strconv.Itoa(ranks)})

			out, status := l.run(t, transpose)
			assert.Zero(t, status, out)
			assert.Equal(t, 1, strings.Count(out, fmt.Sprint(ranks, " ranks")), out)

			out, status = l.run(t, actor(t, "rejoin", "2")...)
			assert.Zero(t, status, out)
			assert.Regexp(t, "again: .*already called Init", out)
			assert.Regexp(t, "child: .*inherited the launcher's variables", out)
			for rank := range ranks {
				assert.Contains(t, out, fmt.Sprintf("rank %d counts %d\n", rank, ranks))
			}

			const withoutRank2 = `[ "$RONDO_RANK$PMI_RANK$PMI_ID$OMPI_COMM_WORLD_RANK" = 2 ] || RONDO_JOIN_TIMEOUT=1s exec "$@"`
			out, status = l.run(t, append([]string{"sh", "-c", withoutRank2, "sh"}, actor(t, "count")...)...)
			assert.NotZero(t, status, out)
			assert.Regexp(t, `did not join in time \(missing from 4 ranks: (.*2|[01]-3)`, out)
		})
	}
}

func TestEveryoneNamesTheFirstCause(t *testing.T) {
	if testing.Short() {
		t.Skip("starts launchers")
	}
	l := launcher{testenv.Build(t, "./cmd/rondo"), "run", "-n", strconv.Itoa(ranks)}
	for scene, want := range map[string]struct {
		verdict string
		status  int
	}{
		"kill":  {"was killed by signal 9", 137},
		"exit":  {"made the job fail and exited with status 0", 1},
		"abort": {"exited with status 42", 42},
	} {
		for _, culprit := range []string{"0", "2"} {
			t.Run(scene+culprit, func(t *testing.T) {
				out, status := l.run(t, actor(t, scene, culprit)...)
				assert.Equal(t, want.status, status, out)
				assert.Contains(t, out, "rank "+culprit+" "+want.verdict)
				assert.Regexp(t, fmt.Sprintf(`(error: .*rank %s.*\n){%d}`, culprit, ranks-1), out)
			})
		}
	}
}

// TestByHand starts ranks as a Kubernetes indexed Job would, last rank first,
// with the secret file that the manual's commands make.
func TestByHand(t *testing.T) {
	if testing.Short() {
		t.Skip("starts processes")
	}
	manual, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "launching.md"))
	require.NoError(t, err)
	makeSecret := regexp.MustCompile(`(?m)^\(umask .*\nexport .*\n`).Find(manual)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	out, _ := launcher{
		"env", "HOME=" + t.TempDir(), "RONDO_SIZE=3", "RONDO_ADDR=" + free.Addr().String(), "sh", "-c",
		string(makeSecret) + `test -s "$RONDO_SECRET_FILE" && for i in 2 1 0; do JOB_COMPLETION_INDEX=$i "$@" & done; wait`, "sh",
	}.run(t, actor(t, "count")...)
	assert.ElementsMatch(t, []string{"rank 0 counts 3\n", "rank 1 counts 3\n", "rank 2 counts 3\n"}, slices.Collect(strings.Lines(out)))
}

// BenchmarkStart times whole jobs that join, pass a barrier and exit.
func BenchmarkStart(b *testing.B) {
	rondo := testenv.Build(b, "./cmd/rondo")
	for _, n := range []string{"4", "64", "256"} {
		b.Run(n, func(b *testing.B) {
			for b.Loop() {
				out, status := launcher{rondo, "run", "-n", n}.run(b, actor(b, "barrier")...)
				require.Zero(b, status, out)
			}
		})
	}
}
