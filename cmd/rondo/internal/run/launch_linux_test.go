package run

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

const launcherName = "launcher-under-test"

// TestMain lets this binary stand in for `rondo run`.
func TestMain(m *testing.M) {
	if os.Args[0] != launcherName {
		os.Exit(m.Run())
	}
	cmd := Command()
	cmd.SetArgs(os.Args[1:])
	if err, ok := errors.AsType[*Error](cmd.Execute()); ok {
		os.Exit(err.Code)
	}
}

func startsProcesses(t *testing.T) {
	if testing.Short() {
		t.Skip("starts processes")
	}
	t.Parallel()
}

// launch returns the job's standard output and error.
func launch(t *testing.T, job Job) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	job.Stdout, job.Stderr = &out, &errOut
	err = Launch(t.Context(), job)
	return out.String(), errOut.String(), err
}

func shell(ranks int, script string) Job {
	return Job{Ranks: ranks, Program: "sh", Args: []string{"-c", script}}
}

func lines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func TestEnvironmentArgumentsAndInput(t *testing.T) {
	startsProcesses(t)
	job := shell(3, `echo "$RONDO_RANK/$RONDO_SIZE $RONDO_LAUNCHER_PID $0 <$(cat)>"; echo "$GOMAXPROCS" >&2`)
	job.Args = append(job.Args, "a $b\xff")
	job.Env = []string{"GOMAXPROCS=1", "RONDO_RANK=9", "RONDO_SIZE=9"}
	job.Stdin = strings.NewReader("input")
	stdout, stderr, err := launch(t, job)
	require.NoError(t, err)
	same := fmt.Sprintf("/3 %d a $b\xff ", os.Getpid())
	assert.ElementsMatch(t, []string{"0" + same + "<input>", "1" + same + "<>", "2" + same + "<>"}, lines(stdout))
	assert.Equal(t, "1\n1\n1\n", stderr)
}

func TestBinding(t *testing.T) {
	startsProcesses(t)
	cpus, err := allowedCPUs()
	require.NoError(t, err)
	const allowed = "grep Cpus_allowed_list /proc/self/status"
	var want []string
	for _, cpu := range append(cpus, cpus[0]) {
		want = append(want, fmt.Sprintf("%s Cpus_allowed_list: %d", cmp.Or(os.Getenv("GOMAXPROCS"), "2"), cpu))
	}
	stdout, _, err := launch(t, shell(len(want), "echo $GOMAXPROCS $("+allowed+")"))
	require.NoError(t, err)
	assert.ElementsMatch(t, want, lines(stdout))

	ours, err := exec.Command("sh", "-c", allowed).Output()
	require.NoError(t, err)
	job := shell(2, allowed)
	job.Unbound = true
	stdout, _, err = launch(t, job)
	require.NoError(t, err)
	assert.Equal(t, string(ours)+string(ours), stdout)
}

func TestScheduling(t *testing.T) {
	startsProcesses(t)
	cpus, err := allowedCPUs()
	require.NoError(t, err)
	const policy, slack = `cut -d " " -f 41 /proc/$$/stat`, "cat /proc/self/timerslack_ns"
	ask := func(ranks int, unbound bool, script string) []string {
		job := shell(ranks, script)
		job.Unbound = unbound
		stdout, stderr, err := launch(t, job)
		require.NoError(t, err, stderr)
		return slices.Compact(lines(stdout))
	}
	ours := func(script string) []string {
		out, err := exec.Command("sh", "-c", script).Output()
		require.NoError(t, err)
		return lines(string(out))
	}
	if ours(policy)[0] != fmt.Sprint(unix.SCHED_NORMAL) {
		t.Skip("this process has a scheduling policy of its own, which ranks keep")
	}
	crowd := len(cpus) + 1
	assert.Equal(t, []string{fmt.Sprint(unix.SCHED_BATCH)}, ask(1, false, policy))
	assert.Equal(t, ours(slack), ask(1, false, slack))
	assert.Equal(t, []string{"1000000"}, ask(crowd, false, slack))
	assert.Equal(t, ours(policy), ask(crowd, true, policy))
	assert.Equal(t, ours(slack), ask(crowd, true, slack))
}

func TestCalmingIsUndone(t *testing.T) {
	runtime.LockOSThread() // and so the thread ends with the test
	state := func() (*unix.SchedAttr, int) {
		attr, _ := unix.SchedGetAttr(0, 0) // nil under some emulators
		slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
		return attr, slack
	}
	attr, slack := state()
	calmThreads(true)()
	attrAfter, slackAfter := state()
	assert.Equal(t, attr, attrAfter)
	assert.Equal(t, slack, slackAfter)
}

func TestLinesStayWhole(t *testing.T) {
	startsProcesses(t)
	stdout, _, err := launch(t, shell(4, `for line in 1 2 3; do
		for piece in 1 2 3; do printf "%100000s" | tr " " $RONDO_RANK; done
		[ $line = 3 ] || echo
	done`))
	require.NoError(t, err)
	count := map[byte]int{}
	for _, line := range lines(stdout) {
		require.True(t, line == strings.Repeat(line[:1], 300_000), "a line of %d bytes is mixed", len(line))
		count[line[0]]++
	}
	assert.Equal(t, map[byte]int{'0': 3, '1': 3, '2': 3, '3': 3}, count)
}

func TestOneWritersBytesPassUnchanged(t *testing.T) {
	startsProcesses(t)
	data := strings.Repeat("\x00\xff\r", maxLine/2) + "\nno line end"
	stdout, _, err := launch(t, Job{Ranks: 2, Program: "cat", Stdin: strings.NewReader(data)})
	require.NoError(t, err)
	assert.True(t, stdout == data)
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	startsProcesses(t)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	require.NoError(t, err)
	defer full.Close()
	assert.ErrorContains(t, Launch(t.Context(), Job{Ranks: 2, Program: "echo", Stdout: full}), "no space left")

	r, closedPipe, err := os.Pipe()
	require.NoError(t, err)
	defer closedPipe.Close()
	require.NoError(t, r.Close())
	assert.ErrorContains(t, Launch(t.Context(), Job{Ranks: 2, Program: "yes", Stdout: closedPipe}), "broken pipe")
}

func TestFirstFailureIsReportedAndTheRestAreEnded(t *testing.T) {
	startsProcesses(t)
	job := shell(4, `case $RONDO_RANK in
		0) trap "" TERM; sleep 600;;
		1) kill -STOP $$;;
		2) echo $$ >"$0"; exit 7;;
		3) until [ -s "$0" ] && ! [ -d /proc/"$(cat "$0")" ]; do sleep 0.01; done; echo my own error >&2; exit 1;;
	esac`)
	job.Args = append(job.Args, filepath.Join(t.TempDir(), "pid"))
	_, stderr, err := launch(t, job)
	assert.Equal(t, &Error{Text: "rank 2 exited with status 7", Code: 7}, err)
	assert.Contains(t, stderr, "my own error")
}

func TestJudge(t *testing.T) {
	exits := []exit{{0, 0}, {1, 1 << 8}, {2, syscall.WaitStatus(syscall.SIGKILL)}}
	assert.NoError(t, judge(exits[:1], new(0)))
	assert.Equal(t, &Error{"rank 1 exited with status 1", 1}, judge(exits, nil))
	assert.Equal(t, &Error{"rank 2 was killed by signal 9 (killed)", 137}, judge(exits, new(2)))
	assert.ErrorContains(t, judge(exits, new(0)), "rank 0 made the job fail and exited with status 0")
	assert.ErrorContains(t, judge(exits, new(3)), "rank 3 made the job fail and kept running")
}

func TestPrograms(t *testing.T) {
	startsProcesses(t)
	dir := filepath.Join(t.TempDir(), "its own module")
	for name, text := range map[string]string{
		"go.mod":      "module example.com/m\n",
		"main.go":     "package main\nfunc main() { println(\"hello\") }\n",
		"lib/lib.go":  "package lib\n",
		"bad/main.go": "package main\nfunc main() { oops() }\n",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for name, want := range map[string]string{
		"":        "^hello\nhello\n<nil>$",
		"main.go": "^hello\nhello\n<nil>$",
		"lib":     "no main packages",
		"bad":     "undefined: oops",
		"go.mod":  "permission denied",
		"absent":  "there is no program or Go package",
	} {
		_, stderr, err := launch(t, Job{Ranks: 2, Program: filepath.Join(dir, name)})
		assert.Regexp(t, want, fmt.Sprint(stderr, err), name)
	}
}

// family makes each rank start a child and a daemon, and print the three pids
// and its own parent's.
const family = `sleep 600 & echo $$ $! $(setsid env -i sh -c 'sleep 600 >/dev/null 2>&1 & echo $!') $PPID; `

// startLauncher returns once each of two ranks has printed a line of pids.
func startLauncher(t *testing.T, script string) (launcher *exec.Cmd, stdout *bufio.Scanner, pids []int) {
	launcher = exec.CommandContext(t.Context(), "/proc/self/exe", "-n", "2", "sh", "-c", script)
	launcher.Args[0] = launcherName
	pipe, err := launcher.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, launcher.Start())
	stdout = bufio.NewScanner(pipe)
	for range 2 {
		require.True(t, stdout.Scan())
		pids = append(pids, numbers(t, stdout.Text())...)
	}
	return launcher, stdout, pids
}

func numbers(t *testing.T, text string) (all []int) {
	for word := range strings.FieldsSeq(text) {
		n, err := strconv.Atoi(word)
		require.NoError(t, err)
		all = append(all, n)
	}
	require.NotEmpty(t, all)
	return all
}

// requireState waits for processes to reach one of the states, as ps spells
// them. One that is gone counts as Z.
func requireState(t *testing.T, states string, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		require.Eventually(t, func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			if err != nil {
				stat = []byte(") Z")
			}
			return strings.IndexByte(states, stat[bytes.LastIndexByte(stat, ')')+2]) >= 0
		}, 30*time.Second, 5*time.Millisecond, "process %d", pid)
	}
}

func TestNothingIsLeftAfterSuccess(t *testing.T) {
	startsProcesses(t)
	stdout, _, err := launch(t, shell(2, family))
	require.NoError(t, err)
	for _, pid := range numbers(t, stdout) {
		assert.NoDirExists(t, fmt.Sprint("/proc/", pid))
	}
}

func TestNothingIsLeftWhenTheLauncherIsKilled(t *testing.T) {
	startsProcesses(t)
	launcher, _, pids := startLauncher(t, family+"wait")
	require.NoError(t, launcher.Process.Kill())
	require.Error(t, launcher.Wait())
	requireState(t, "Z", pids...)
}

func TestNothingIsLeftWhenTheKeeperIsKilled(t *testing.T) {
	startsProcesses(t)
	launcher, _, pids := startLauncher(t, "sleep 600 & echo $PPID $$ $!; wait")
	require.NoError(t, syscall.Kill(pids[0], syscall.SIGKILL))
	requireState(t, "Z", pids...)
	_ = launcher.Wait()
}

func TestContextEndsTheJob(t *testing.T) {
	startsProcesses(t)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, Launch(ctx, shell(2, "sleep 600")), context.DeadlineExceeded)
}

// The test stops reading, so the launcher is left with a line that fills its pipe.
func TestSignalEndsAJobWhoseOutputIsStuck(t *testing.T) {
	for script, want := range map[string]string{"exec sleep 600": "exit status 143", "exit": "exit status 1"} {
		t.Run(script, func(t *testing.T) {
			startsProcesses(t)
			dir := t.TempDir()
			launcher, _, pids := startLauncher(t, `echo $$; cd "`+dir+`"; until [ -e go ]; do sleep 0.01; done
				printf "%2000000s"; : >$RONDO_RANK; `+script)
			require.NoError(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
			require.Eventually(t, func() bool {
				files, _ := os.ReadDir(dir)
				return len(files) == 1+len(pids)
			}, 30*time.Second, 5*time.Millisecond)
			if script == "exit" {
				requireState(t, "Z", pids...)
			}
			require.NoError(t, launcher.Process.Signal(syscall.SIGTERM))
			requireState(t, "Z", launcher.Process.Pid)
			assert.EqualError(t, launcher.Wait(), want)
		})
	}
}

func TestSignalsAreForwarded(t *testing.T) {
	startsProcesses(t)
	launcher, stdout, pids := startLauncher(t, `trap "echo got it" USR1; echo $$; while :; do sleep 600 & wait; done`)
	require.NoError(t, launcher.Process.Signal(syscall.SIGUSR1))
	for range pids {
		require.True(t, stdout.Scan())
		assert.Equal(t, "got it", stdout.Text())
	}
	require.NoError(t, launcher.Process.Signal(syscall.SIGTSTP))
	requireState(t, "T", append(pids, launcher.Process.Pid)...)
	require.NoError(t, launcher.Process.Signal(syscall.SIGCONT))
	requireState(t, "RS", pids...)
	require.NoError(t, launcher.Process.Signal(syscall.SIGTERM))
	assert.EqualError(t, launcher.Wait(), "exit status 143")
}
