// Command rondo launches, measures and inspects programs that use package nbc.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/cmd/rondo/internal/bench"
	"github.com/rondo-hpc/rondo/cmd/rondo/internal/info"
	"github.com/rondo-hpc/rondo/cmd/rondo/internal/run"
	"github.com/rondo-hpc/rondo/cmd/rondo/internal/schedule"
	"github.com/rondo-hpc/rondo/cmd/rondo/internal/tune"
	_ "github.com/rondo-hpc/rondo/transport/verbs/ibv"
	_ "github.com/rondo-hpc/rondo/transport/verbs/model"
)

func main() {
	root := &cobra.Command{
		Use:           "rondo",
		Short:         "MPI's non-blocking collectives for Go",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(run.Command(), schedule.Command(), info.Command(), bench.Command(), tune.Command())
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "rondo:", err)
		var coded interface{ ExitCode() int }
		if errors.As(err, &coded) {
			os.Exit(coded.ExitCode())
		}
		os.Exit(1)
	}
}
