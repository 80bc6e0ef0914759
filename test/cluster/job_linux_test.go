package cluster

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// hang is how long a job may last before the test takes it to hang.
const hang = 2 * time.Minute

// emulator is the command that runs this binary, if the host's CPU cannot.
var emulator = strings.Fields(os.Getenv("RONDO_TEST_EMULATOR"))

var processTransports = []string{"shm", "tcp"}

// setup describes a job. The test is its launcher, so that nothing but the
// library ends the ranks that survive a fault.
type setup struct {
	script
	size      int
	transport string
	env       []string
	// prefix returns the command that a rank's program is handed to, if any.
	prefix func(rank int) []string
}

type job struct {
	t     testing.TB
	ranks []*process
	tmp   string
}

type process struct {
	*exec.Cmd
	stdin  io.Writer
	lines  *bufio.Scanner
	stderr bytes.Buffer
}

func needProcesses(t testing.TB) {
	if testing.Short() {
		t.Skip("starts processes")
	}
}

// command returns a program that ends with the test. At a hang it is made to
// print its goroutines.
func command(t testing.TB, s script, transport string, args ...string) *exec.Cmd {
	needProcesses(t)
	limit := hang
	if len(emulator) > 0 {
		limit *= 4
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) }
	cmd.WaitDelay = 5 * time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	text, err := json.Marshal(s)
	require.NoError(t, err)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "RONDO_") })
	cmd.Env = append(cmd.Env, scriptVariable+"="+string(text), "RONDO_TRANSPORT="+transport)
	t.Cleanup(func() {
		if cmd.Process != nil && cmd.ProcessState == nil {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
		cancel()
	})
	return cmd
}

func self(t testing.TB) string {
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

func start(t testing.TB, s setup) *job {
	j := &job{t: t, tmp: t.TempDir()}
	shared := append([]string{
		fmt.Sprint("RONDO_SIZE=", s.size), "RONDO_ADDR=@cluster-" + rand.Text(), "RONDO_SECRET=" + rand.Text(), "TMPDIR=" + j.tmp,
	}, s.env...)
	for rank := range s.size {
		var prefix []string
		if s.prefix != nil {
			prefix = s.prefix(rank)
		}
		p := &process{Cmd: command(t, s.script, s.transport, slices.Concat(prefix, emulator, []string{self(t)})...)}
		p.Env = slices.Concat(p.Env, shared, []string{fmt.Sprint("RONDO_RANK=", rank)})
		p.Dir, p.Stderr = j.tmp, &p.stderr
		stdout, err := p.StdoutPipe()
		require.NoError(t, err)
		p.lines = bufio.NewScanner(stdout)
		p.stdin, err = p.StdinPipe()
		require.NoError(t, err)
		require.NoError(t, p.Start())
		j.ranks = append(j.ranks, p)
	}
	return j
}

// startUnderWay returns once every rank is worth disturbing.
func startUnderWay(t testing.TB, s setup) *job {
	j := start(t, s)
	for rank := range j.ranks {
		require.Equal(t, underWay, j.line(rank), "rank %d", rank)
	}
	return j
}

// line waits for the next line that a rank prints.
func (j *job) line(rank int) string {
	p := j.ranks[rank]
	if !p.lines.Scan() {
		require.FailNow(j.t, "ended early", "rank %d: %v\n%s", rank, p.Wait(), &p.stderr)
	}
	return p.lines.Text()
}

// tell ignores a rank that has already ended, whose report says why.
func (j *job) tell(rank int, o order) { _, _ = fmt.Fprintln(j.ranks[rank].stdin, o) }

func (j *job) signal(rank int, s syscall.Signal) {
	require.NoError(j.t, j.ranks[rank].Process.Signal(s))
}

// stop returns once the rank has been suspended.
func (j *job) stop(rank int) {
	j.signal(rank, syscall.SIGSTOP)
	require.NoError(j.t, unix.Waitid(unix.P_PID, j.ranks[rank].Process.Pid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil))
}

// end waits for a rank and returns its last line. It must leave no process.
func (j *job) end(rank int) (last string, err error) {
	p := j.ranks[rank]
	for p.lines.Scan() {
		last = p.lines.Text()
	}
	err = p.Wait()
	assert.ErrorIs(j.t, syscall.Kill(-p.Process.Pid, 0), syscall.ESRCH, "rank %d left a process", rank)
	return last, err
}

// report waits for a rank that must reach the end of its program.
func (j *job) report(rank int) report {
	last, err := j.end(rank)
	require.NoError(j.t, err, "rank %d crashed or hung:\n%s", rank, &j.ranks[rank].stderr)
	return parseReport(j.t, last)
}

// parseReport also checks what holds however a job ends.
func parseReport(t testing.TB, line string) (r report) {
	require.NoError(t, json.Unmarshal([]byte(line), &r), "%s", line)
	assert.False(t, r.Wrong, r.Err)
	assert.Empty(t, r.Left, "held by rank %d after Close", r.Rank)
	return r
}

// reports waits for all ranks but the given ones.
func (j *job) reports(except ...int) (reports []report) {
	for rank := range j.ranks {
		if !slices.Contains(except, rank) {
			reports = append(reports, j.report(rank))
		}
	}
	files, err := os.ReadDir(j.tmp)
	require.NoError(j.t, err)
	assert.Empty(j.t, files, "files left")
	return reports
}

func requireSuccess(t testing.TB, reports []report) []report {
	for _, r := range reports {
		require.Empty(t, r.Err, "rank %d", r.Rank)
	}
	return reports
}

// assertBlame checks that each rank failed with this kind of error, naming culprit.
func assertBlame(t testing.TB, reports []report, kind error, culprit int) {
	for _, r := range reports {
		assert.Equal(t, kind.Error(), r.Kind, "rank %d: %s", r.Rank, r.Err)
		assert.Equal(t, culprit, r.Blamed, "rank %d: %s", r.Rank, r.Err)
		assert.Contains(t, r.Err, fmt.Sprint("rank ", culprit))
	}
}

// slowest returns how long after a moment the last rank's play ended.
func slowest(reports []report, since time.Time) time.Duration {
	return slices.MaxFunc(reports, func(a, b report) int { return a.Ended.Compare(b.Ended) }).Ended.Sub(since)
}
