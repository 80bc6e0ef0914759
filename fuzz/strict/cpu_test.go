package main

import (
	"os/exec"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/testenv"
)

// Go's test command passes when its pattern matches nothing, so a rename would go unseen.
func TestEveryOperationNamesTests(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("builds Linux tests")
	}
	for _, pattern := range everyOperationIn {
		out, err := exec.Command("go", "test", "-list", everyOperation, module+pattern).CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Contains(t, string(out), everyOperation+"\n", pattern)
	}
}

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
