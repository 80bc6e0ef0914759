package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

var testFunc = regexp.MustCompile(`(?m)^func (Test\w+)\(`)

const testMain = `package main

import (
	"regexp"
	"testing"

	tests "%s/testdata"
)

func main() { testing.Main(regexp.MatchString, []testing.InternalTest{%s}, nil, nil) }
`

// testWithGccgo runs a package's external tests. The main that "go test" writes
// is too new for gccgo 12's library, so an overlay presents the test files as an
// ordinary package in testdata (its folder must exist), under a main of our own.
func (c cpu) testWithGccgo(dir, path string) error {
	listing, err := c.goCommand("list", "-json=Dir,XTestGoFiles", path).Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	var pkg struct {
		Dir          string
		XTestGoFiles []string
	}
	if err := json.Unmarshal(listing, &pkg); err != nil {
		return err
	}

	mainFile, overlayFile, binary := filepath.Join(dir, "main.go"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "tests")
	files := map[string]string{}
	tests := ""
	for _, name := range pkg.XTestGoFiles {
		source, err := os.ReadFile(filepath.Join(pkg.Dir, name))
		if err != nil {
			return err
		}
		files[filepath.Join(pkg.Dir, "testdata", name+"_.go")] = filepath.Join(pkg.Dir, name)
		for _, match := range testFunc.FindAllSubmatch(source, -1) {
			tests += fmt.Sprintf("{Name: %q, F: tests.%[1]s}, ", match[1])
		}
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": files})
	if err := errors.Join(err, os.WriteFile(overlayFile, overlay, 0o600), os.WriteFile(mainFile, fmt.Appendf(nil, testMain, path, tests), 0o600)); err != nil {
		return err
	}
	if err := c.goTool("build", "-overlay", overlayFile, "-o", binary, mainFile); err != nil {
		return err
	}
	cmd := exec.Command(c.emulator, binary, "-test.short", "-test.v", "-test.timeout=5m")
	cmd.Dir, cmd.Stdout, cmd.Stderr = pkg.Dir, os.Stdout, os.Stderr
	return cmd.Run()
}
