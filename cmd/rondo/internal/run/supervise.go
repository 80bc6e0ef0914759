package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rondo-hpc/rondo/internal/blame"
)

const (
	// grace is the time that ranks get to report a failure and exit.
	grace = 2 * time.Second
	// notice is the time between SIGTERM and SIGKILL, and the time that the
	// ranks' children get to finish their output.
	notice = time.Second
)

// supervise runs a job as children of this process.
func supervise(ctx context.Context, job Job, signals <-chan os.Signal) error {
	binary, remove, err := resolveUnlessSignalled(ctx, job, signals)
	if err != nil {
		return err
	}
	defer remove()

	// The launcher only picks the meeting's address: rank 0 listens there.
	meeting, err := listenLocally()
	if err != nil {
		return err
	}
	reports, err := listenLocally()
	_ = meeting.Close()
	if err != nil {
		return err
	}
	defer reports.Close()
	secret := rand.Text()
	var blamed atomic.Pointer[int]
	go blame.Collect(reports, []byte(secret), func(rank int) { blamed.CompareAndSwap(nil, &rank) })

	s := starter{job: job, binary: binary, output: new(output), stdout: stream{Writer: job.Stdout}, stderr: stream{Writer: job.Stderr}}
	s.env = slices.Concat(os.Environ(), job.Env, []string{
		fmt.Sprint("RONDO_SIZE=", job.Ranks),
		"RONDO_ADDR=" + meeting.Addr().String(),
		"RONDO_SECRET=" + secret,
		blame.Variable + "=" + reports.Addr().String(),
	})
	ranks, err := s.startAll()
	if err != nil {
		killDescendants(ranks)
		return err
	}
	dismissed, err := await(ctx, ranks, signals, blamed.Load)

	copied := s.output.copied()
	select {
	case <-copied:
	case <-ctx.Done():
	case <-time.After(notice):
	}
	killDescendants(ranks)

	// A pager may take its time, but must not keep a job that was told to end.
	var giveUp <-chan time.Time
	for {
		if dismissed && giveUp == nil {
			giveUp = time.After(notice)
		}
		select {
		case <-copied:
			if err == nil && s.output.err != nil {
				err = fmt.Errorf("passing on the ranks' output: %w", s.output.err)
			}
			return err
		case sig := <-signals:
			dismissed = dismissed || asksToEnd(sig)
		case <-giveUp:
			return cmp.Or(err, errors.New("stopped by a signal before the ranks' output was read"))
		case <-ctx.Done():
			return err
		}
	}
}

func resolveUnlessSignalled(ctx context.Context, job Job, signals <-chan os.Signal) (binary string, remove func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var stopper syscall.Signal
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		for ctx.Err() == nil {
			select {
			case s := <-signals:
				if asksToEnd(s) {
					stopper = s.(syscall.Signal)
					cancel()
				}
			case <-ctx.Done():
			}
		}
	}()
	binary, remove, err = resolve(ctx, job.Program, job.Stderr)
	cancel()
	if <-watched; stopper == 0 {
		return binary, remove, err
	}
	if err == nil {
		remove()
	}
	return "", nil, &Error{Text: fmt.Sprintf("stopped by signal %d (%v)", stopper, stopper), Code: statusSignalled + int(stopper)}
}

func asksToEnd(s os.Signal) bool {
	return s == syscall.SIGINT || s == syscall.SIGTERM || s == syscall.SIGHUP || s == syscall.SIGQUIT
}

func signalAll(ranks []*os.Process, s syscall.Signal) {
	for _, p := range ranks {
		signalRank(p, s)
	}
}

// await returns once all ranks have exited, and ends the rest when one fails.
// blamed returns the rank that the job itself holds responsible, if any.
// dismissed says that a signal asked the job to end.
func await(ctx context.Context, ranks []*os.Process, signals <-chan os.Signal, blamed func() *int) (dismissed bool, verdict error) {
	exits := make(chan exit, len(ranks))
	go reap(ranks, exits)
	running := slices.Clone(ranks)
	var seen []exit
	var terminate, kill <-chan time.Time
	done, interrupted := ctx.Done(), false
	for len(seen) < len(ranks) {
		select {
		case e := <-exits:
			seen = append(seen, e)
			running = slices.DeleteFunc(running, func(p *os.Process) bool { return p == ranks[e.rank] })
			if e.code() != 0 && terminate == nil {
				terminate = time.After(grace)
			}
		case <-terminate:
			verdict = judge(seen, blamed()) // Deaths from here on are our doing.
			signalAll(running, syscall.SIGTERM)
			kill = time.After(notice)
		case <-kill:
			signalAll(running, syscall.SIGKILL)
		case s := <-signals:
			if s == syscall.SIGINT && interrupted {
				s = syscall.SIGKILL
			}
			interrupted, dismissed = interrupted || s == syscall.SIGINT, dismissed || asksToEnd(s)
			signalAll(running, s.(syscall.Signal))
		case <-done:
			done, verdict = nil, context.Cause(ctx)
			signalAll(running, syscall.SIGKILL)
		}
	}
	return dismissed, cmp.Or(verdict, judge(seen, blamed()))
}
