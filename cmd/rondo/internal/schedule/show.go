package schedule

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

func showCommand() *cobra.Command {
	var (
		shape shapeFlags
		rank  int
		bytes bool
		save  string
	)
	cmd := &cobra.Command{
		Use:   "show JOB",
		Short: "Print schedules as text or as annotated bytes, or save them",
		Example: `  rondo schedule show bcast/binomial -n 5
  rondo schedule show allreduce --rank 2 --bytes
  rondo schedule show mine.txt --save mine.rsc`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			cmd.SilenceUsage = true
			var job []*schedule.Schedule
			if cmd.Flags().Changed("rank") {
				job, err = shape.oneRank(cmd, args[0], rank)
			} else {
				job, err = shape.job(cmd, args[0])
			}
			switch {
			case err != nil:
				return err
			case save != "":
				return schedule.Save(save, job)
			case bytes:
				return dump(cmd.OutOrStdout(), job)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), schedule.Format(job))
			return err
		},
	}
	shape.register(cmd)
	cmd.Flags().IntVar(&rank, "rank", 0, "only this rank's schedule")
	cmd.Flags().BoolVar(&bytes, "bytes", false, "print the encoding, field by field")
	cmd.Flags().StringVar(&save, "save", "", "write the encoding to this `file`")
	cmd.MarkFlagsMutuallyExclusive("bytes", "save")
	return cmd
}

// oneRank compiles no other rank, so it serves jobs of any size.
func (f *shapeFlags) oneRank(cmd *cobra.Command, arg string, rank int) ([]*schedule.Schedule, error) {
	if isFile(arg) {
		job, err := load(cmd, arg)
		if err != nil {
			return nil, err
		}
		if rank < 0 || rank >= len(job) || job[rank] == nil {
			return nil, fmt.Errorf("%s has no rank %d", arg, rank)
		}
		return job[rank : rank+1], nil
	}
	call, algorithm, err := f.chosen(arg)
	if err != nil {
		return nil, err
	}
	if rank < 0 || rank >= call.Size {
		return nil, fmt.Errorf("a job of %d ranks has no rank %d", call.Size, rank)
	}
	var b schedule.Builder
	algorithm.Compile(&b, call.Shape(rank))
	s, err := b.Build()
	return []*schedule.Schedule{s}, err
}

func dump(w io.Writer, job []*schedule.Schedule) error {
	gap := ""
	for _, s := range slices.DeleteFunc(job, func(s *schedule.Schedule) bool { return s == nil }) {
		if _, err := io.WriteString(w, gap+s.Dump()); err != nil {
			return err
		}
		gap = "\n"
	}
	return nil
}
