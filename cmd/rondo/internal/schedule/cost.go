package schedule

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/coll/prove"
	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/cost"
)

func costCommand() *cobra.Command {
	var shape shapeFlags
	cmd := &cobra.Command{
		Use:   "cost JOB",
		Short: "Predict a job's time by simulating its schedules",
		Long: `Simulate every rank's schedule under the LogGP model. The times are predictions
from typical parameters, and not measurements. For an operation, each algorithm
that supports the shape gets a row, and * marks the one that Rondo would choose.

Without --hosts, every rank has its own port to the fabric. With it, a host's
ranks share one, and reach each other through shared memory.`,
		Example: `  rondo schedule cost allreduce -n 65536 --count 1 --fabric infiniband
  rondo schedule cost bcast -n 256 --hosts 16 --count 1000000
  rondo schedule cost mine.txt --fabric ethernet`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.SilenceUsage = true
			if shape.crowded {
				return errors.New("--crowded cannot be simulated: the model gives every rank a CPU")
			}
			if isFile(args[0]) {
				return costFile(cmd, &shape, args[0])
			}
			return costBuiltIn(cmd.OutOrStdout(), &shape, args[0])
		},
	}
	shape.register(cmd)
	return cmd
}

func costFile(cmd *cobra.Command, shape *shapeFlags, path string) error {
	job, err := load(cmd, path)
	if err != nil {
		return err
	}
	shape.ranks = len(job)
	call, err := shape.call(coll.Barrier) // for its hosts and fabric
	if err != nil {
		return err
	}
	table := newCostTable(cmd.OutOrStdout(), call)
	if err := table.add(fmt.Sprintf("%q", job[0].Header().Name), job); err != nil {
		return err
	}
	return table.Flush()
}

func costBuiltIn(out io.Writer, shape *shapeFlags, name string) error {
	call, only, err := shape.named(name)
	if err != nil {
		return err
	}
	table := newCostTable(out, call)
	for _, a := range coll.Algorithms(call.Op) {
		if only != nil && a != only || !a.Supports(call.Shape(0)) {
			continue
		}
		label := a.String()
		if a == defaultFor(call) {
			label += "*"
		}
		job, err := call.Compile(a)
		if errors.Is(err, prove.ErrTooLarge) && only == nil {
			fmt.Fprintf(table, "%s\t-\t-\t-\t-\ttoo large to simulate\n", label)
			continue
		}
		if err == nil {
			err = table.add(label, job)
		}
		if err != nil {
			return err
		}
	}
	return table.Flush()
}

type costTable struct {
	*tabwriter.Writer
	machine cost.Machine
}

func newCostTable(out io.Writer, call *prove.Call) costTable {
	link := call.Fabric.LogGP()
	fmt.Fprintf(out, "Simulation, not measurement: LogGP for %d ranks on %v (L = %d ns, o = %d ns, g = %d ns, G = %d ps/B)\n\n",
		call.Size, call.Fabric, link.Latency/1000, link.Overhead/1000, link.Gap/1000, link.PerByte)
	t := costTable{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), call.Machine()}
	fmt.Fprintln(t, "algorithm\tpredicted µs\trounds\tmessages\tbytes on fabric\tscratch per rank")
	return t
}

func (t costTable) add(label string, job []*schedule.Schedule) error {
	loaded, err := cost.Load(job)
	if err != nil {
		return err
	}
	p, err := loaded.Simulate(t.machine)
	if err != nil {
		return err
	}
	var rounds int
	var scratch uint64
	for _, s := range job {
		rounds, scratch = max(rounds, s.Rounds()), max(scratch, s.ScratchLen())
	}
	fmt.Fprintf(t, "%s\t%.2f\t%d\t%d\t%d\t%d\n", label, p.Seconds*1e6, rounds, p.Messages, p.Crossing, scratch)
	return nil
}
