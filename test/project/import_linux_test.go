package project

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/testenv"
)

func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, out)
	return string(out)
}

// commands returns the first shell block of a page that mentions a word.
func commands(t *testing.T, page, word string) string {
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), page))
	require.NoError(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		if strings.Contains(block[1], word) {
			return block[1]
		}
	}
	require.FailNow(t, "no such commands", "%s in %s", word, page)
	return ""
}

func TestTheFirstCommandOfTheReadme(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	first, _, _ := strings.Cut(commands(t, "README.md", "go run"), "\n")
	require.Contains(t, shell(t, testenv.Root(t), first), "every element is correct")
}

func TestAnotherModuleImportsItThroughGit(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	testenv.Need(t, "git")
	root, repository, home, app := testenv.Root(t), t.TempDir(), t.TempDir(), t.TempDir()
	// The working tree as it is, since the checkout may be shallow or have no history.
	shell(t, repository, `git init -q -b main .
		git --work-tree="$ROOT" add -A
		git -c user.name=test -c user.email=test@example.invalid commit -qm snapshot`, "ROOT="+root, "GIT_CONFIG_GLOBAL=/dev/null")

	// A module cache of its own forgets the snapshot. The real one serves the dependencies.
	served := strings.Fields(shell(t, root, "go env GOMODCACHE GOPROXY"))
	env := []string{
		"RONDO_URL=file://" + repository, "GIT_CONFIG_GLOBAL=" + filepath.Join(home, "gitconfig"), "GOBIN=" + home,
		"GOMODCACHE=" + filepath.Join(home, "modules"), "GOFLAGS=-modcacherw -buildvcs=false", "GOSUMDB=off",
		"GOPROXY=file://" + served[0] + "/cache/download," + served[1],
	}
	program, err := os.ReadFile(filepath.Join(root, "examples/hello/main.go"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(app, "main.go"), program, 0o600))
	shell(t, app, "go mod init example.invalid/app\n"+commands(t, "README.md", "GOPRIVATE"), env...)

	binary, err := elf.Open(filepath.Join(app, "app"))
	require.NoError(t, err)
	defer binary.Close()
	require.Nil(t, binary.Section(".interp"), "the binary is dynamic")
	require.Contains(t, shell(t, app, filepath.Join(home, "rondo")+" run -n 3 ./app"), "rank 2 of 3: the sum is 6")
}
