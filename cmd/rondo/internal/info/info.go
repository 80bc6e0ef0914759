// Package info says what this machine offers a job, and why.
package info

import (
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"
	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/nbc"
	"github.com/rondo-hpc/rondo/transport/shm"
	"github.com/rondo-hpc/rondo/transport/verbs/ibv"
)

// Command returns "rondo info".
func Command() *cobra.Command {
	return &cobra.Command{
		Use:   "info",
		Short: "Say which transports and kernels this machine gets, and why",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var out strings.Builder
			for _, section := range [][2]string{
				{"machine", fmt.Sprintf("%s/%s, %d CPUs %s", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), cpuid.CPU.BrandName)},
				{"kernels", nbc.Kernels()},
				{"auto", "takes for each peer the first of shm, verbs and tcp that reaches it"},
				{"shm", shm.Describe()},
				{"verbs", "for programs that import transport/verbs/ibv\n" + ibv.Describe(os.Getenv("RONDO_DEVICE"), os.Getenv("RONDO_GID"))},
				{"tcp", "available"},
				{"verbs-model", "a software mlx5 device, for goroutine ranks in programs that import transport/verbs/model"},
			} {
				fmt.Fprintf(&out, "%-13s%s\n", section[0], strings.ReplaceAll(strings.TrimSpace(section[1]), "\n", "\n"+strings.Repeat(" ", 13)))
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), out.String())
			return err
		},
	}
}
