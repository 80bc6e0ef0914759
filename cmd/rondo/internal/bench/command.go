// Package bench measures operations in a real job.
package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/internal/workload"
	"github.com/rondo-hpc/rondo/internal/workload/measure"
	"github.com/rondo-hpc/rondo/nbc"
)

// An Isend window is 64 messages by default, or as many as fit in isendBytes.
const (
	isendWindow = 64
	isendBytes  = 16 << 20
	maxWindow   = 1 << 16
)

type settings struct {
	Job
	workload.Options
	like measure.Cell
	json bool
}

// A row is one cell's figures.
type row struct {
	measure.Cell
	Latency   float64  `json:"latency_us"`
	Bandwidth float64  `json:"bandwidth_mb_per_s"`
	Overlap   *float64 `json:"overlap"` // nil if it could not be measured
}

type report struct {
	Ranks int   `json:"ranks"`
	Rows  []row `json:"rows"`
}

// Command returns `rondo bench`.
func Command() *cobra.Command {
	var s settings
	cmd := &cobra.Command{
		Use:     "bench [OPERATION...]",
		Short:   "Measure latency, bandwidth and overlap, and check the data",
		Long:    "Measure latency, bandwidth and overlap, and check the data.\n\nOPERATION is a collective (alltoall by default), isend, or all for every collective.",
		Example: "  rondo bench -n 2 allreduce --sizes 8,64k,1MiB\n  mpiexec -n 16 rondo bench all --json",
		RunE:    s.run,
	}
	f := cmd.Flags()
	s.AddFlags(f, "8:4M")
	f.IntVar(&s.like.Window, "window", 0, "operations outstanding at once (default 1, and up to 64 for isend)")
	f.BoolVar(&s.like.Fresh, "fresh", false, "write the input before each operation, and read the output after")
	f.BoolVar(&s.Make, "make", false, "take buffers from nbc.Make")
	f.BoolVar(&s.Plan, "plan", false, "start plans instead of making calls")
	f.BoolVar(&s.json, "json", false, "print JSON")
	return cmd
}

func (s *settings) run(cmd *cobra.Command, args []string) error {
	ops, opsErr := measure.ParseOps(cmp.Or(strings.Trim(strings.Join(args, ","), ", "), "alltoall"))
	sizes, sizesErr := s.Sizes()
	if err := errors.Join(opsErr, sizesErr); err != nil {
		return err
	}
	if s.like.Window < 0 || s.like.Window > maxWindow {
		return fmt.Errorf("--window must be from 1 to %d", maxWindow)
	}
	return s.Run(cmd, args, func(ctx context.Context, c *nbc.Comm) error {
		if c.Size() == 1 && s.Ranks == 0 {
			cmd.PrintErrln("This job has one rank, so nothing travels. Start more with -n.")
		}
		all := report{Ranks: c.Size()}
		for _, op := range ops {
			one := report{Ranks: c.Size()}
			for _, cell := range measure.Grid(s.like, []string{op}, sizes) {
				r, err := s.measure(ctx, c, cell)
				if err != nil {
					return err
				}
				one.Rows = append(one.Rows, r)
			}
			// Print nothing until every rank's check has passed.
			if err := nbc.Ibarrier(c).Wait(ctx); err != nil {
				return err
			}
			all.Rows = append(all.Rows, one.Rows...)
			if c.Rank() == 0 && !s.json {
				fmt.Fprintf(cmd.OutOrStdout(), "# %s on %d ranks, results checked\n%s\n", op, c.Size(), one.table().Text())
			}
		}
		if c.Rank() == 0 && s.json {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(all)
		}
		return nil
	})
}

func (s *settings) measure(ctx context.Context, c *nbc.Comm, cell measure.Cell) (r row, err error) {
	if cell.Window == 0 && cell.Op == measure.Isend {
		cell.Window = min(isendWindow, isendBytes/cell.Bytes)
	}
	cell.Window = max(cell.Window, 1)
	w, err := workload.New(ctx, c, cell, s.Options)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	nanos, err := measure.Interleave([]measure.Timer{w.Timer(ctx)}, s.Turns, s.Slice)
	if err != nil {
		return r, err
	}
	r = row{Cell: cell, Latency: measure.Median(nanos[0]) / 1000 / float64(cell.Window)}
	r.Bandwidth = float64(w.Volume()) / r.Latency
	share, ok, err := w.Overlap(ctx, s.Turns, s.Slice)
	if err != nil {
		return r, err
	}
	if ok {
		r.Overlap = &share
	}
	return r, w.Check(ctx)
}

func (r report) table() measure.Table {
	table := measure.Table{{"Size", "Latency (µs)", "Per second", "Bandwidth (MB/s)", "Overlap"}}
	for _, row := range r.Rows {
		overlap := "-"
		if row.Overlap != nil {
			overlap = fmt.Sprintf("%.0f%%", 100**row.Overlap)
		}
		table = append(table, []string{
			measure.FormatSize(row.Bytes), measure.Figure(row.Latency), measure.Figure(1e6 / row.Latency), measure.Figure(row.Bandwidth), overlap,
		})
	}
	return table
}
