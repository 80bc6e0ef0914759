package run

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
)

// starter starts the ranks of one job.
type starter struct {
	job            Job
	binary         string
	env            []string
	output         *output
	stdout, stderr stream
}

// startAll returns the ranks that it started, even with an error.
func (s *starter) startAll() (ranks []*os.Process, err error) {
	var cpus []int
	if !s.job.Unbound {
		if cpus, err = allowedCPUs(); err != nil {
			return nil, err
		}
	}
	// Binding the thread that forks lets a rank's runtime see its share from the start.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if cpus != nil {
		defer func() { err = errors.Join(err, bindThread(cpus)) }()
		defer calmThreads(s.job.Ranks > len(cpus))()
	}
	threads := runtime.GOMAXPROCS(0)
	for rank := range s.job.Ranks {
		rankThreads := threads
		if cpus != nil {
			mine := share(cpus, rank, s.job.Ranks)
			if err := bindThread(mine); err != nil {
				return ranks, fmt.Errorf("binding rank %d (try --bind none): %w", rank, err)
			}
			rankThreads = min(threads, len(mine))
		}
		p, err := s.start(rank, rankThreads)
		if err != nil {
			return ranks, &Error{Text: fmt.Sprintf("starting rank %d: %v", rank, err), Code: statusCannotRun}
		}
		ranks = append(ranks, p)
	}
	return ranks, nil
}

// share returns a rank's run of the CPUs. If they are too few, ranks take one
// each in turn.
func share(cpus []int, rank, ranks int) []int {
	if ranks > len(cpus) {
		return cpus[rank%len(cpus):][:1]
	}
	return cpus[rank*len(cpus)/ranks : (rank+1)*len(cpus)/ranks]
}

func (s *starter) start(rank, threads int) (*os.Process, error) {
	cmd := exec.Command(s.binary, s.job.Args...)
	cmd.SysProcAttr = rankAttr()
	// A second thread lets collectives progress while the first computes. The
	// user's own setting comes later in the list, and so wins.
	cmd.Env = slices.Concat([]string{fmt.Sprint("GOMAXPROCS=", max(2, threads))}, s.env, []string{fmt.Sprint("RONDO_RANK=", rank)})
	if rank == 0 {
		cmd.Stdin = s.job.Stdin
	}
	stdout, err := s.output.pipe(&s.stdout)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := s.output.pipe(&s.stderr)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err = cmd.Start()
	return cmd.Process, err
}
