//go:build linux

package main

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
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/internal/workload/measure"
)

const (
	replyTimeout = time.Minute
	exitTimeout  = 5 * time.Second
	// settle lets ranks that have replied fall asleep before the next contender wakes.
	settle = 150 * time.Microsecond
	// rondoSettle also outlasts the ticks of Rondo's background goroutine.
	rondoSettle = 12 * time.Millisecond
)

// A launch is a command that starts a driver's ranks, less its last argument.
type launch struct {
	name      string
	ranks     int
	args, env []string
	settle    time.Duration
}

// A contender is a running job. Its driver's last argument is a folder, where
// each rank sleeps in a read on the FIFO named after it. A rank writes its
// process id to the FIFO "replies", then a number for each line that it reads:
//
//	cell OP BYTES WINDOW FRESH UNALIGNED   allocate and fill buffers; 0
//	time N                                 warm up, then repeat N times; nanoseconds
//	check                                  verify one operation's result; 0
//
// It exits at the end of its input, or with a message when anything goes wrong.
type contender struct {
	name     string
	settle   time.Duration
	dir      string
	commands []*os.File
	replies  *os.File
	reader   *bufio.Reader
	pids     []int

	kill   context.CancelFunc
	exited chan struct{}
	status error // these two are valid once exited is closed
	output bytes.Buffer

	asleepSince      time.Time
	cpuAtSleep       time.Duration
	asleep, restless time.Duration // time spent waiting for a command, and CPU used meanwhile
}

// start launches a job and waits until all its ranks are asleep.
func start(ctx context.Context, l launch) (*contender, error) {
	c := &contender{name: l.name, settle: max(settle, l.settle), exited: make(chan struct{})}
	if err := c.openFIFOs(l.ranks); err != nil {
		c.closeFIFOs()
		return nil, err
	}
	ctx, c.kill = context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, l.args[0], slices.Concat(l.args[1:], []string{c.dir})...)
	cmd.Env = append(os.Environ(), l.env...)
	cmd.Stdout, cmd.Stderr = &c.output, &c.output
	// Launchers take their ranks with them on SIGTERM, but cannot on SIGKILL.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = exitTimeout
	go func() {
		c.status = cmd.Run()
		close(c.exited)
		c.replies.Close()
	}()
	pids, err := c.collect()
	if err != nil {
		c.closeFIFOs()
		return nil, err
	}
	for _, pid := range slices.Compact(pids) {
		c.pids = append(c.pids, int(pid))
	}
	return c, nil
}

func (c *contender) openFIFOs(ranks int) (err error) {
	if c.dir, err = os.MkdirTemp("", "rondo-race-"); err != nil {
		return err
	}
	open := func(name string) (*os.File, error) {
		path := filepath.Join(c.dir, name)
		if err := unix.Mkfifo(path, 0o600); err != nil {
			return nil, fmt.Errorf("creating %s: %w", path, err)
		}
		return os.OpenFile(path, os.O_RDWR, 0) // with both ends open, neither side's open blocks
	}
	for rank := range ranks {
		fifo, err := open(strconv.Itoa(rank))
		if err != nil {
			return err
		}
		c.commands = append(c.commands, fifo)
	}
	c.replies, err = open("replies")
	c.reader = bufio.NewReader(c.replies)
	return err
}

func (c *contender) closeFIFOs() {
	os.RemoveAll(c.dir)
	for _, fifo := range c.commands {
		fifo.Close()
	}
	c.replies.Close()
}

// stop ends the job and reports whether it ended well.
func (c *contender) stop() error {
	c.closeFIFOs()
	defer c.kill()
	defer time.AfterFunc(exitTimeout, c.kill).Stop()
	<-c.exited
	if c.status != nil {
		return fmt.Errorf("%s: %w\n%s", c.name, c.status, &c.output)
	}
	return nil
}

func (c *contender) prepare(cell measure.Cell) error {
	_, err := c.ask(fmt.Sprintln("cell", cell.Op, cell.Bytes, cell.Window, either(cell.Fresh, "1", "0"), either(cell.Unaligned, "1", "0")))
	return err
}

func (c *contender) time(times int) (time.Duration, error) {
	slowest, err := c.ask(fmt.Sprintln("time", times))
	return time.Duration(slowest), err
}

func (c *contender) check() error {
	_, err := c.ask("check\n")
	return err
}

// ask sends every rank a command and returns the largest reply.
func (c *contender) ask(command string) (int64, error) {
	if !c.asleepSince.IsZero() {
		c.asleep += time.Since(c.asleepSince)
		c.restless += max(0, c.cpu()-c.cpuAtSleep)
	}
	for _, fifo := range c.commands {
		if _, err := fifo.WriteString(command); err != nil {
			return 0, err
		}
	}
	replies, err := c.collect()
	if err != nil {
		return 0, err
	}
	measure.Sleep(c.settle)
	c.asleepSince, c.cpuAtSleep = time.Now(), c.cpu()
	return slices.Max(replies), nil
}

// collect reads one reply from each rank. If that fails, the job has ended.
func (c *contender) collect() ([]int64, error) {
	replies := make([]int64, len(c.commands))
	err := c.replies.SetReadDeadline(time.Now().Add(replyTimeout))
	for i := 0; i < len(replies) && err == nil; i++ {
		_, err = fmt.Fscanln(c.reader, &replies[i])
	}
	if err == nil {
		return replies, nil
	}
	c.kill()
	<-c.exited
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, fmt.Errorf("%s did not reply within %v\n%s", c.name, replyTimeout, &c.output)
	}
	return nil, fmt.Errorf("%s ended early: %w\n%s", c.name, cmp.Or(c.status, err), &c.output)
}

// cpu returns the processor time that the ranks have used.
func (c *contender) cpu() time.Duration {
	var total time.Duration
	for _, pid := range c.pids {
		var t unix.Timespec
		clock := int32(^pid<<3 | 2) // what clock_getcpuclockid(3) returns
		if unix.ClockGettime(clock, &t) == nil {
			total += time.Duration(t.Nano())
		}
	}
	return total
}
