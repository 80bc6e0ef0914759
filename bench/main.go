//go:build linux

// Bench races Rondo against MPI libraries. docs/benchmarking.md has the method.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/bench/results"
	"github.com/rondo-hpc/rondo/internal/workload/measure"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

// A session is one run of the command.
type session struct {
	options
	cache, save, plot            string
	load                         []string
	markdown, buildOnly, noBuild bool
}

func command() *cobra.Command {
	var s session
	cmd := &cobra.Command{
		Use:          "bench [RACE...]",
		Long:         "Race Rondo against MPI libraries, in interleaved slices. RACE is static (the default), all, or any of:\n\n" + raceList(),
		SilenceUsage: true,
		RunE: func(cmd *cobra.Command, names []string) error {
			return s.run(cmd.Context(), names, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&s.ops, "ops", "", "operations instead of the race's own, such as bcast,allreduce")
	f.StringVar(&s.sizes, "sizes", "", "block sizes instead of the race's own, such as 8,64k,1MiB or 4k:1M")
	f.IntSliceVar(&s.ranks, "ranks", nil, "rank counts instead of the race's own")
	f.StringVar(&s.peers, "peers", "", "peers instead of the race's own: libnbc, ucx, ucc, mpich, intel, plain or none")
	f.StringArrayVar(&s.also, "also", nil, "a further Rondo: \"NAME [VARIABLE=value...] [-make] [-plan] [-goroutines] [DRIVER]\"")
	f.IntVar(&s.turns, "turns", measure.Turns, "slices for each contender in each cell")
	f.DurationVar(&s.slice, "slice", measure.Slice, "length of a slice")
	f.StringVar(&s.cpuProfile, "cpuprofile", "", "write the CPU profile of Rondo's rank N to `FILE`.N")
	f.StringVar(&s.save, "save", "", "write the results to a JSON `FILE`")
	f.StringArrayVar(&s.load, "load", nil, "report the results in a JSON `FILE` instead of racing")
	f.StringVar(&s.plot, "plot", "", "draw the results in an SVG `FILE`")
	f.BoolVar(&s.markdown, "markdown", false, "print Markdown tables")
	f.StringVar(&s.cache, "cache", "", "`FOLDER` for the peers and drivers (default: rondo in the user's cache folder)")
	f.BoolVar(&s.buildOnly, "build-only", false, "install the peers and build the drivers, then stop")
	f.BoolVar(&s.noBuild, "no-build", false, "race the Rondo that was built last")
	cmd.MarkFlagsMutuallyExclusive("build-only", "no-build", "load")
	return cmd
}

func (s session) run(ctx context.Context, names []string, out, log io.Writer) error {
	layout := measure.Table.Text
	if s.markdown {
		layout = measure.Table.Markdown
	}
	var done []*results.Race
	report := func(r *results.Race) error {
		done = append(done, r)
		fmt.Fprintln(out, r.Report(layout))
		if s.save == "" {
			return nil
		}
		return results.Save(s.save, done) // after each race, so that a later failure loses nothing
	}
	source := s.race
	if len(s.load) > 0 {
		source = s.replay
	}
	if err := source(ctx, names, log, report); err != nil {
		return err
	}
	if len(done) > 1 {
		fmt.Fprintf(out, "### Summary\n\n%s", layout(results.Summary(done)))
	}
	if s.plot == "" || s.buildOnly {
		return nil
	}
	svg, err := results.Plot(done)
	if err != nil {
		return err
	}
	return os.WriteFile(s.plot, svg, 0o666)
}

func (s session) replay(_ context.Context, names []string, _ io.Writer, report func(*results.Race) error) error {
	if len(names) > 0 || s.altered() || len(s.also) > 0 {
		return fmt.Errorf("--load reports whole files, so it takes no race and no flag that changes one")
	}
	saved, err := results.Load(s.load...)
	for i := 0; i < len(saved) && err == nil; i++ {
		err = report(saved[i])
	}
	return err
}

func (s session) race(ctx context.Context, names []string, log io.Writer, report func(*results.Race) error) error {
	chosen, err := findRaces(names)
	for i := 0; i < len(chosen) && err == nil; i++ {
		chosen[i], err = s.apply(chosen[i])
	}
	if err != nil {
		return err
	}
	dir, err := s.cacheDir()
	if err != nil {
		return err
	}
	ref, err := s.referee(workshop{dir, log})
	if err != nil {
		return err
	}
	if err := s.build(ctx, ref.workshop, chosen); err != nil || s.buildOnly {
		return err
	}
	for _, r := range chosen {
		result, err := ref.run(ctx, r)
		if err != nil {
			return err
		}
		result.Altered = s.altered()
		if err := report(result); err != nil {
			return err
		}
	}
	return nil
}

func (s session) cacheDir() (string, error) {
	if s.cache != "" {
		return filepath.Abs(s.cache)
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "rondo"), err
}

func (s session) build(ctx context.Context, w workshop, chosen []race) error {
	for _, r := range chosen {
		for _, name := range r.peers {
			if lib := peerLibraries[name]; lib != nil {
				if err := w.buildPeer(ctx, lib); err != nil {
					return err
				}
			}
		}
	}
	if s.noBuild {
		return nil
	}
	return w.buildRondo(ctx)
}
