package run

import (
	"context"
	"io"
	"os"
	"syscall"
)

var forwarded = []os.Signal{os.Interrupt}

func contain(ctx context.Context, job Job, signals <-chan os.Signal) error {
	if err := killChildrenAtExit(); err != nil {
		return err
	}
	if job.Stdout == nil {
		job.Stdout = io.Discard
	}
	if job.Stderr == nil {
		job.Stderr = io.Discard
	}
	return supervise(ctx, job, signals)
}

// signalRank has no need to pass on Ctrl-C, which the console sends to all.
func signalRank(p *os.Process, s syscall.Signal) {
	if s != syscall.SIGINT {
		_ = p.Kill()
	}
}

func reap(ranks []*os.Process, exits chan<- exit) {
	for rank, p := range ranks {
		go func() {
			status := syscall.WaitStatus{ExitCode: 1}
			if state, err := p.Wait(); err == nil {
				status = state.Sys().(syscall.WaitStatus)
			}
			exits <- exit{rank, status}
		}()
	}
}

func rankAttr() *syscall.SysProcAttr { return nil }
