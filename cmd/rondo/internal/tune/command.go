// Package tune measures the algorithms in a real job and writes a profile.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/cmd/rondo/internal/bench"
	"github.com/rondo-hpc/rondo/internal/workload/measure"
	"github.com/rondo-hpc/rondo/nbc"
)

type settings struct {
	bench.Job
	output string
	redraw bool
}

// Command returns `rondo tune`.
func Command() *cobra.Command {
	var s settings
	cmd := &cobra.Command{
		Use:     "tune [OPERATION...]",
		Short:   "Measure the algorithms in a real job and write a profile",
		Example: "  rondo tune -n 8 -o rondo.profile\n  RONDO_PROFILE=rondo.profile rondo run -n 8 ./program",
		RunE:    s.run,
	}
	f := cmd.Flags()
	s.AddFlags(f, "8,64,512,4k,32k,256k,2M")
	f.StringVarP(&s.output, "output", "o", "rondo.profile", "`FILE` that rank 0 writes")
	f.BoolVar(&s.redraw, "redraw", false, "redraw the progress bar in place (default: on a terminal)")
	return cmd
}

func (s *settings) run(cmd *cobra.Command, args []string) error {
	ops, opsErr := measure.ParseOps(cmp.Or(strings.Trim(strings.Join(args, ","), ", "), "all"))
	sizes, sizesErr := s.Sizes()
	if err := errors.Join(opsErr, sizesErr); err != nil {
		return err
	}
	sizes = slices.Compact(slices.Sorted(slices.Values(sizes)))
	if slices.Contains(ops, measure.Isend) {
		return errors.New("isend has no algorithms to choose from")
	}
	for _, name := range []string{"RONDO_PROFILE", "RONDO_ALGORITHM"} {
		if strings.TrimSpace(os.Getenv(name)) != "" {
			return fmt.Errorf("unset %s: tuning compares each algorithm with the defaults", name)
		}
	}
	if !cmd.Flags().Changed("redraw") && isTerminal(cmd.ErrOrStderr()) {
		// As a flag it reaches the ranks of -n, whose own output is a pipe.
		if err := cmd.Flags().Set("redraw", "true"); err != nil {
			return err
		}
	}
	return s.Run(cmd, args, func(ctx context.Context, c *nbc.Comm) error {
		if c.Size() == 1 {
			return errors.New("a job of one rank has nothing to tune: give -n, or use a launcher")
		}
		t := tuner{c: c, turns: s.Turns, slice: s.Slice}
		if c.Rank() != 0 {
			_, err := t.tune(ctx, ops, sizes, func(int, int) {})
			return err
		}
		var rules int
		err := replace(s.output, func() ([]byte, error) {
			profile, err := t.tune(ctx, ops, sizes, progress(cmd.ErrOrStderr(), s.redraw))
			if err != nil {
				return nil, err
			}
			rules = len(profile.Rules)
			return profile.MarshalText()
		})
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s for %d ranks (departures from the defaults: %d). Set RONDO_PROFILE to use it.\n", s.output, c.Size(), rules)
		}
		return err
	})
}

// replace writes what produce returns to path, which keeps its old contents if
// anything fails. It finds out first whether it can write there.
func replace(path string, produce func() ([]byte, error)) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write a profile to %q: not a regular file", path)
	}
	draft := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	if err := os.WriteFile(draft, nil, 0o666); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	os.Remove(draft) // an interrupted run leaves nothing behind
	text, err := produce()
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := os.WriteFile(draft, text, 0o666); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
