//go:build linux

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func execute(t *testing.T, args ...string) (string, error) {
	var out strings.Builder
	cmd := command()
	cmd.SetArgs(args)
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestRondoAgainstItself(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and launches the driver")
	}
	dir := t.TempDir()
	saved := filepath.Join(dir, "results.json")
	quick := []string{"plan", "--cache", dir, "--ops", "bcast", "--sizes", "64k", "--turns", "1", "--slice", "100us"}
	raced, err := execute(t, append(quick, "--also", "threads -goroutines", "--save", saved)...)
	require.NoError(t, err)
	assert.Contains(t, raced, "bcast 64 KiB")
	assert.Contains(t, raced, "threads vs rondo")
	replayed, err := execute(t, "--load", saved)
	require.NoError(t, err)
	assert.Equal(t, raced, replayed)

	_, err = execute(t, append(quick, "--no-build", "--also", "broken RONDO_TRANSPORT=pigeon")...)
	assert.ErrorContains(t, err, "broken ended early")
	assert.ErrorContains(t, err, "pigeon")
}

func TestMistakesAreExplained(t *testing.T) {
	t.Setenv("PATH", "")
	for args, why := range map[string]string{
		"static": "needs micromamba", "marathon": "unknown race", "--peers=lam": "unknown peer",
		"--ranks=1": "--ranks must be", "--turns=0": "--turns", "--also=ucc": "is taken", "--also=A=1": "begin with a name",
	} {
		_, err := execute(t, args, "--cache", t.TempDir())
		assert.ErrorContains(t, err, why)
	}
}
