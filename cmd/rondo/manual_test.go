package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/testenv"
)

// A manual runs the commands in the docs, from the root of the checkout.
type manual struct {
	*testing.T
	root string
}

// find returns what the pattern's one group matches in a page.
func (m manual) find(page, pattern string) (found []string) {
	text, err := os.ReadFile(filepath.Join(m.root, "docs", page))
	require.NoError(m, err)
	for _, match := range regexp.MustCompile("(?m)"+pattern).FindAllSubmatch(text, -1) {
		found = append(found, string(match[1]))
	}
	require.NotEmpty(m, found, "%s has no %s", page, pattern)
	return found
}

func (m manual) run(program, line string, more ...string) string {
	cmd := exec.CommandContext(m.Context(), program, append(strings.Fields(strings.ReplaceAll(line, "'", "")), more...)...)
	cmd.Dir = m.root
	out, err := cmd.CombinedOutput()
	require.NoError(m, err, "%v\n%s", cmd.Args, out)
	return string(out)
}

// Flags added to the manual's commands make them brief, and keep their files out of the checkout.
func TestCommandsInTheManual(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and launches programs")
	}
	m, rondo, dir := manual{t, testenv.Root(t)}, testenv.Build(t, "./cmd/rondo"), t.TempDir()
	brief := []string{"--turns=1", "--slice=1us", "--sizes=8"}

	for _, line := range m.find("benchmarking.md", `^rondo (bench .*)`) {
		require.Contains(t, m.run(rondo, line, brief[:2]...), "results checked")
	}
	for _, line := range m.find("benchmarking.md", `^rondo (tune .*)`) {
		profile := filepath.Join(dir, "profile")
		m.run(rondo, line, append(brief, "-o", profile, "barrier", "allreduce")...)
		t.Setenv("RONDO_PROFILE", profile) // for the programs below
	}
	for _, line := range m.find("schedules.md", "`go run ./cmd/rondo (run [^`]*)`") {
		require.Contains(t, m.run(rondo, line), "ranks 0 to 4")
	}
	launch := m.find("guide.md", "`go run ./cmd/rondo (run [^`]*)NAME`")[0]
	for _, name := range m.find("guide.md", `^\| \[(\w+)\]\(\.\./examples/`) {
		if name != "fft" { // it would download gonum, and has its own test
			require.Contains(t, m.run(rondo, launch+name), "ranks")
		}
	}
	fuzzAll := testenv.Build(t, "./fuzz/all")
	for _, line := range m.find("testing.md", "go run ./fuzz/all ([^`\n]*)") {
		require.Contains(t, m.run(fuzzAll, "-list "+line), "fuzz.FuzzDecode")
	}

	if runtime.GOOS != "linux" {
		return
	}
	t.Setenv("RONDO_PROFILE", "")
	race := testenv.Build(t, "./bench")
	moved := strings.NewReplacer("results.json", filepath.Join(dir, "results.json"), "--plot docs/performance.svg", "") // a plot needs peers
	for _, line := range m.find("benchmarking.md", `^go run ./bench([^#\n]*)`) {
		var alone []string
		if !strings.Contains(line, "--load") {
			alone = slices.Concat(brief, []string{"--ops=bcast", "--ranks=2", "--peers=none", "--cache", dir})
		}
		require.Contains(t, m.run(race, moved.Replace(line), alone...), "bcast")
	}
}
