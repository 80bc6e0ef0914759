package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rondo-hpc/rondo/cmd/rondo/internal/run"
	"github.com/rondo-hpc/rondo/internal/workload/measure"
	"github.com/rondo-hpc/rondo/nbc"
)

// A Job is what a measuring command runs, on which ranks and for how long.
type Job struct {
	Ranks      int // 0: those of the launcher that started this process
	Goroutines bool
	Turns      int
	Slice      time.Duration
	sizes      string
}

// AddFlags binds j to a command's flags.
func (j *Job) AddFlags(f *pflag.FlagSet, sizes string) {
	f.IntVarP(&j.Ranks, "ranks", "n", 0, "start this many ranks on this host, instead of joining a launcher's job")
	f.BoolVar(&j.Goroutines, "goroutines", false, "run the ranks of -n as goroutines")
	f.StringVar(&j.sizes, "sizes", sizes, "block sizes, such as 8,64k,1MiB; 8:1M doubles from 8 B to 1 MiB")
	f.IntVar(&j.Turns, "turns", measure.Turns, "timed slices for each figure")
	f.DurationVar(&j.Slice, "slice", measure.Slice, "length of a slice")
}

// Sizes checks the flags and returns the block sizes.
func (j *Job) Sizes() ([]int, error) {
	sizes, err := measure.ParseSizes(j.sizes)
	switch {
	case err != nil:
		return nil, err
	case len(sizes) == 0:
		return nil, errors.New("--sizes names no size")
	case j.Ranks < 0 || j.Goroutines && j.Ranks == 0:
		return nil, errors.New("give a positive number of ranks with -n")
	case j.Turns < 1 || j.Slice <= 0:
		return nil, errors.New("--turns and --slice must be positive")
	}
	return sizes, nil
}

// Run calls f on every rank. Processes that it starts get cmd's flags, less -n, and args.
func (j *Job) Run(cmd *cobra.Command, args []string, f func(context.Context, *nbc.Comm) error) error {
	switch {
	case j.Goroutines:
		return nbc.Run(cmd.Context(), j.Ranks, f)
	case j.Ranks == 0:
		return nbc.Main(cmd.Context(), f)
	}
	line := []string{cmd.Name()}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "ranks" {
			line = append(line, fmt.Sprintf("--%s=%s", flag.Name, flag.Value))
		}
	})
	return run.Launch(cmd.Context(), run.Job{
		Ranks: j.Ranks, Args: append(line, args...), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
	})
}
