// Package schedule lists, prints, proves, draws and costs schedules.
package schedule

import "github.com/spf13/cobra"

// Command returns `rondo schedule`.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule",
		Short: "List, print, prove, draw and cost schedules",
		Long: `Work with the schedules that collectives compile to. No job is started.

A JOB is an operation (allreduce), which gets the algorithm that Rondo would
choose; an algorithm (allreduce/ring); or a file of schedules, as text or bytes
(- is the standard input). Flags give a built-in collective its shape.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(listCommand(), showCommand(), checkCommand(), drawCommand(), costCommand())
	return cmd
}
