package schedule

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

func checkCommand() *cobra.Command {
	var shape shapeFlags
	var as string
	cmd := &cobra.Command{
		Use:   "check [JOB]",
		Short: "Prove a job's schedules without moving data",
		Long: `Prove that every send meets its receive, that nothing deadlocks even with no
buffering, that no steps of a round conflict and that nothing unwritten is read.

Built-in algorithms are also proved to give the operation's result: all of them,
an operation's, or one. For a file, check prints what each written range holds
in the end, or with --as proves that it is a built-in operation's result.`,
		Example: `  rondo schedule check allreduce -n 13 --in-place
  rondo schedule check mine.txt
  rondo schedule check mine.txt --as allreduce --count 3 --elem 4`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.SilenceUsage = true
			out := cmd.OutOrStdout()
			if len(args) == 0 || !isFile(args[0]) {
				if as != "" {
					return errors.New("--as needs a file to check")
				}
				return checkBuiltIn(out, &shape, args)
			}
			job, err := load(cmd, args[0])
			switch {
			case err != nil:
				return err
			case as == "":
				return printResults(out, job)
			}
			shape.ranks = len(job)
			call, _, err := shape.named(as)
			if err == nil {
				err = call.Provable()
			}
			if err == nil {
				err = check.Job(job, call.Spec())
			}
			if err != nil {
				return fmt.Errorf("as %s with --count %d --elem %d: %w", as, shape.count, shape.elem, err)
			}
			_, err = fmt.Fprintf(out, "%s, and the result is that of %v\n", soundness(job), call.Op)
			return err
		},
	}
	shape.register(cmd)
	cmd.Flags().StringVar(&as, "as", "", "prove that the file does this `operation`; its buffers are destinations, then sources")
	return cmd
}

func checkBuiltIn(out io.Writer, shape *shapeFlags, names []string) error {
	if len(names) == 0 {
		names = operations()
	}
	var failures []error
	for _, name := range names {
		call, only, err := shape.named(name)
		if err == nil {
			err = call.Provable()
		}
		if err != nil {
			return err
		}
		for _, a := range coll.Algorithms(call.Op) {
			if only != nil && a != only || !a.Supports(call.Shape(0)) {
				continue
			}
			if err := call.Prove(a); err != nil {
				failures = append(failures, fmt.Errorf("%v: %w", a, err))
			} else {
				fmt.Fprintf(out, "proved %v on %d ranks\n", a, call.Size)
			}
		}
	}
	return errors.Join(failures...)
}

func printResults(out io.Writer, job []*schedule.Schedule) error {
	results, err := check.Results(job)
	if err != nil {
		return err
	}
	for _, r := range results {
		fmt.Fprintln(out, r)
	}
	_, err = fmt.Fprintln(out, soundness(job))
	return err
}

func soundness(job []*schedule.Schedule) string {
	return fmt.Sprintf("proved %q on %d ranks: no unmatched transfer, deadlock, conflict or unwritten read", job[0].Header().Name, len(job))
}
