package schedule

import (
	"bytes"
	"os"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/nbc/schedule/draw"
)

func drawCommand() *cobra.Command {
	var shape shapeFlags
	var output string
	cmd := &cobra.Command{
		Use:     "draw JOB",
		Short:   "Draw a job as SVG, with ranks as lanes and messages as arrows",
		Example: "  rondo schedule draw allreduce/rabenseifner -n 6 -o allreduce.svg",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.SilenceUsage = true
			job, err := shape.job(cmd, args[0])
			if err != nil {
				return err
			}
			if output == "" {
				return draw.SVG(cmd.OutOrStdout(), job)
			}
			var picture bytes.Buffer // a failure must not empty the file
			if err := draw.SVG(&picture, job); err != nil {
				return err
			}
			return os.WriteFile(output, picture.Bytes(), 0o666)
		},
	}
	shape.register(cmd)
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file`, not the standard output")
	return cmd
}
