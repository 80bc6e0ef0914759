// Package run starts a job's ranks as processes on this host.
package run

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
)

// Command returns `rondo run`.
func Command() *cobra.Command {
	var ranks int
	var bind string
	cmd := &cobra.Command{
		Use:   "run [-n N] PROGRAM [ARGS...]",
		Short: "Start a job of N processes on this host",
		Long: `Start N copies of PROGRAM, a binary or a Go package, as the ranks of one job.

Rank 0 gets the standard input. Output is passed on in whole lines, and signals
are forwarded. When a rank fails, the others get a moment to report their own
errors; the exit status is that of the rank that failed first.`,
		Example: "  rondo run -n 4 ./examples/transpose\n  rondo run -n 2 --bind none ./solver -steps 100",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "" {
				return fmt.Errorf("no program to run; usage: %s", cmd.UseLine())
			}
			unbound := strings.EqualFold(bind, "none")
			if !unbound && !strings.EqualFold(bind, "share") {
				return fmt.Errorf("--bind is %q, but must be share or none", bind)
			}
			cmd.SilenceUsage = true
			return Launch(cmd.Context(), Job{
				Ranks: ranks, Program: args[0], Args: args[1:], Unbound: unbound,
				Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
			})
		},
		DisableFlagsInUseLine: true,
	}
	cmd.Flags().SetInterspersed(false) // What follows PROGRAM is the program's.
	cmd.Flags().IntVarP(&ranks, "ranks", "n", runtime.NumCPU(), "number of processes")
	cmd.Flags().StringVar(&bind, "bind", "share", "share gives each rank its own CPUs (Linux); none leaves it to the system")
	return cmd
}
