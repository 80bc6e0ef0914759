// Package testenv finds the tools that tests need beyond Go itself.
package testenv

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Missing skips a test that this machine cannot run. In CI, which installs
// everything, it fails the test instead.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Need requires programs on PATH, and returns the path of the first.
func Need(t testing.TB, tool string, others ...string) string {
	t.Helper()
	for _, other := range others {
		Need(t, other)
	}
	found, err := exec.LookPath(tool)
	if err != nil {
		Missing(t, "needs %s, which is not installed", tool)
	}
	return found
}

// Root returns the folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/rondo-hpc/rondo").Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(out))
}

// Build compiles a main package, named relative to the checkout, with extra
// environment settings, and returns the binary's path.
func Build(t testing.TB, pkg string, env ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), path.Base(pkg)+".exe")
	cmd := exec.Command("go", "build", "-o", binary, pkg)
	cmd.Dir = Root(t)
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return binary
}
