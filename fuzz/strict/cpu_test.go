package main

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/testenv"
)

func TestCanaryTellsStrictCPUsFromLaxOnes(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("cross-compiles, and runs Linux emulators")
	}
	for _, c := range cpus {
		t.Run(c.arch, func(t *testing.T) {
			if err := c.installed(); err != nil {
				testenv.Missing(t, "%v", err)
			}
			if err := c.canary(t.TempDir()); c.traps {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "cast read")
			}
		})
	}
}
