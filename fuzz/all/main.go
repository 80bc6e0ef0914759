// All fuzzes each Fuzz function in the module, one after another.
//
//	go run ./fuzz/all [-time 30s] [-parallel N] [-list] [REGEXP]
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"time"
)

func main() {
	each := flag.Duration("time", 30*time.Second, "how long to fuzz each target")
	parallel := flag.Int("parallel", runtime.GOMAXPROCS(0), "number of fuzzing processes")
	list := flag.Bool("list", false, "only list the targets")
	flag.Parse()

	targets, err := find("github.com/rondo-hpc/rondo/...", flag.Arg(0))
	switch {
	case err != nil:
	case flag.NArg() > 1 || *each <= 0:
		err = errors.New("give a positive -time, and then at most one pattern")
	case *list:
		for _, t := range targets {
			fmt.Println(t)
		}
	default:
		for _, t := range targets {
			err = errors.Join(err, t.fuzz(*each, *parallel))
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "fuzz:", err)
		os.Exit(1)
	}
}

type target struct{ pkg, name string }

func (t target) String() string { return t.pkg + "." + t.name }

func (t target) fuzz(d time.Duration, parallel int) error {
	fmt.Println("==", t)
	// By default, shrinking each new input may take a minute: all of a short run.
	cmd := exec.Command("go", "test", "-run=^$", "-fuzz=^"+t.name+"$", fmt.Sprint("-fuzztime=", d),
		"-fuzzminimizetime=100x", fmt.Sprint("-parallel=", parallel), t.pkg)
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = io.MultiWriter(os.Stdout, &out), os.Stderr
	switch err := cmd.Run(); {
	case err == nil:
	case timeWasUp.Match(out.Bytes()):
		fmt.Println("== no input failed: that was only the end of the fuzzing time")
	default:
		return fmt.Errorf("%v: %w", t, err)
	}
	return nil
}

// Go's fuzzer sometimes reports its own deadline as a failure, when it sees it
// before the context that it derived for its workers does.
var timeWasUp = regexp.MustCompile(`(?m)^--- FAIL: \w+ \(\S+\)\n {4}context deadline exceeded\nFAIL$`)

// testFiles makes go list print each package's test files for this platform.
const testFiles = `{{range .TestGoFiles}}{{$.ImportPath}} {{$.Dir}}/{{.}}
{{end}}{{range .XTestGoFiles}}{{$.ImportPath}} {{$.Dir}}/{{.}}
{{end}}`

var fuzzFunc = regexp.MustCompile(`(?m)^func (Fuzz\w*)\(`)

// find reads the sources, as "go test -list" would link every package's tests.
func find(packages, pattern string) (targets []target, err error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command("go", "list", "-f", testFiles, packages)
	cmd.Stderr = os.Stderr
	listing, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	for line := range strings.Lines(string(listing)) {
		pkg, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		source, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for _, match := range fuzzFunc.FindAllSubmatch(source, -1) {
			if t := (target{pkg, string(match[1])}); wanted.MatchString(t.String()) {
				targets = append(targets, t)
			}
		}
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("no target matches %q", pattern)
	}
	return targets, nil
}
