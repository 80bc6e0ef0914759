//go:build unix

package run

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// A process that gets SIGKILL cannot clean up. So the launcher leaves the job to
// a keeper, a copy of itself in a session of its own, which kills everything
// when its pipe from the launcher closes. The pipe carries the job and then
// signals; a second one brings back the outcome.
//
// The session also means that a signal from the terminal reaches the ranks only
// once, and that rank 0 may read the terminal.
const (
	keeperName = "rondo-keeper"
	ordersFD   = 3
	outcomeFD  = 4
)

var forwarded = []os.Signal{
	syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT,
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTSTP, syscall.SIGCONT,
}

// Any binary that can call Launch can be its keeper. During init this goroutine
// is also locked to the main thread, whose death is the ranks' cue to die.
func init() {
	if len(os.Args) == 1 && os.Args[0] == keeperName {
		keep()
		os.Exit(0)
	}
}

// contain is the launcher's side.
func contain(ctx context.Context, job Job, signals <-chan os.Signal) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ordersIn, orders, err := os.Pipe()
	if err != nil {
		return err
	}
	defer orders.Close()
	outcome, outcomeOut, err := os.Pipe()
	if err != nil {
		return errors.Join(err, ordersIn.Close())
	}
	defer outcome.Close()
	keeper := &exec.Cmd{
		Path: self, Args: []string{keeperName}, Stdin: job.Stdin, Stdout: job.Stdout, Stderr: job.Stderr,
		ExtraFiles: []*os.File{ordersIn, outcomeOut}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := errors.Join(keeper.Start(), ordersIn.Close(), outcomeOut.Close()); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = orders.Close() })()
	done := make(chan struct{})
	defer close(done)
	job.Stdin, job.Stdout, job.Stderr = nil, nil, nil
	go relay(gob.NewEncoder(orders), job, signals, done)

	var result Error
	if err := gob.NewDecoder(outcome).Decode(&result); err != nil {
		killSession(keeper.Process.Pid)
		return fmt.Errorf("the job's keeper process ended early: %w", errors.Join(err, keeper.Wait()))
	}
	err = errors.Join(keeper.Wait(), context.Cause(ctx))
	if err == nil && result.Code != 0 {
		return &result
	}
	return err
}

// relay ignores errors, which only mean that the keeper has finished.
func relay(orders *gob.Encoder, job Job, signals <-chan os.Signal, done <-chan struct{}) {
	_ = orders.Encode(job)
	for {
		select {
		case <-done:
			return
		case s := <-signals:
			if s != syscall.SIGTSTP {
				_ = orders.Encode(s.(syscall.Signal))
				continue
			}
			_ = orders.Encode(syscall.SIGSTOP)
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		}
	}
}

// keep is the keeper's side.
func keep() {
	syscall.CloseOnExec(ordersFD)
	syscall.CloseOnExec(outcomeFD)
	signal.Notify(catchSignals(), syscall.SIGPIPE) // Only the launcher ends the keeper.
	orders := gob.NewDecoder(os.NewFile(ordersFD, "orders"))
	var job Job
	err := errors.Join(orders.Decode(&job), adoptOrphans())
	if err == nil {
		ctx, cancel := context.WithCancel(context.Background())
		signals := make(chan os.Signal, len(forwarded))
		go func() {
			defer cancel()
			for s := syscall.Signal(0); orders.Decode(&s) == nil; {
				select {
				case signals <- s:
				case <-time.After(grace): // Nothing is left to signal.
				}
			}
		}()
		job.Stdin, job.Stdout, job.Stderr = os.Stdin, os.Stdout, os.Stderr
		err = supervise(ctx, job, signals)
	}
	result := &Error{}
	if err != nil && !errors.As(err, &result) {
		result = &Error{Text: err.Error(), Code: 1}
	}
	_ = gob.NewEncoder(os.NewFile(outcomeFD, "outcome")).Encode(result)
}
