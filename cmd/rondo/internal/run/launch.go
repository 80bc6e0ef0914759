package run

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
)

// maxRanks keeps a slip of the finger from exhausting the host.
const maxRanks = 4096

// Job describes the processes to start.
type Job struct {
	Ranks int
	// Program is a binary or a Go package. Empty means this binary.
	Program string
	Args    []string
	// Env holds NAME=VALUE settings to add to this process's environment.
	Env []string
	// Unbound leaves the ranks free to run on any CPU.
	Unbound bool

	// Stdin goes to rank 0. Nil streams are empty or discarded.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Error is why a job did not succeed.
type Error struct {
	Text string
	Code int
}

func (e *Error) Error() string { return e.Text }

// ExitCode is the status that a shell would give the rank at fault.
func (e *Error) ExitCode() int { return e.Code }

// Launch runs a job to its end, and forwards this process's signals to it. The
// end of ctx kills the job. No process of the job is left when it returns.
func Launch(ctx context.Context, job Job) error {
	if job.Ranks < 1 || job.Ranks > maxRanks {
		return fmt.Errorf("cannot start %d ranks: the number must be from 1 to %d", job.Ranks, maxRanks)
	}
	if job.Program == "" {
		var err error
		if job.Program, err = os.Executable(); err != nil {
			return err
		}
	}
	job.Env = append(job.Env[:len(job.Env):len(job.Env)], fmt.Sprint("RONDO_LAUNCHER_PID=", os.Getpid()))
	signals := catchSignals()
	defer signal.Stop(signals)
	return contain(ctx, job, signals)
}

// catchSignals leaves ignored signals alone, so that nohup covers the ranks.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, len(forwarded))
	for _, s := range forwarded {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals
}
