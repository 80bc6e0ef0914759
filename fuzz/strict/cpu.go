package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const module = "github.com/rondo-hpc/rondo"

// everyOperation names a test in each of everyOperationIn: with goroutines as ranks, and with processes.
const everyOperation = "TestOracleEveryOperation"

var everyOperationIn = []string{"/nbc", "/test/cluster"}

type cpu struct {
	arch, emulator string
	gccgo          string   // the compiler, where Go's own has no port
	libc           string   // where the emulator finds one, as purego makes binaries dynamic
	traps          bool     // on an 8-byte load at a multiple of 4
	packages       []string // within the module
	everyJobSize   bool     // also runs every operation on all the jobs that -short leaves out
}

func (c cpu) installed() error {
	if _, err := exec.LookPath(c.emulator); err != nil {
		return fmt.Errorf("%s needs %s (Debian: qemu-user)", c.arch, c.emulator)
	}
	if _, err := exec.LookPath(c.gccgo); c.gccgo != "" && err != nil {
		return fmt.Errorf("%s needs %s (Debian: gccgo-sparc64-linux-gnu libc6-dev-sparc64-cross)", c.arch, c.gccgo)
	}
	if _, err := os.Stat(c.libc); c.libc != "" && err != nil {
		return fmt.Errorf("%s needs %s (Debian: libc6-%[1]s-cross)", c.arch, c.libc)
	}
	return nil
}

// check runs the canary and the tests, building in dir.
func (c cpu) check(dir string) error {
	if c.traps {
		if err := c.canary(dir); err != nil {
			return err
		}
		fmt.Println("ok  \tthe canary died of SIGBUS")
	}
	if c.gccgo != "" {
		return c.testWithGccgo(dir, module+c.packages[0])
	}
	if err := c.test(c.packages, "-short"); err != nil || !c.everyJobSize {
		return err
	}
	fmt.Println("--  \tevery operation, at every job size")
	return c.test(everyOperationIn, "-p=1", "-run=^"+everyOperation+"$")
}

func (c cpu) test(packages []string, flags ...string) error {
	args := append([]string{"-exec", c.emulator}, flags...)
	for _, pattern := range packages {
		args = append(args, module+pattern)
	}
	return c.goTool("test", args...)
}

// canary shows that the emulator enforces alignment, without which passing tests would say nothing of it.
func (c cpu) canary(dir string) error {
	binary := filepath.Join(dir, "canary-"+c.arch)
	if err := c.goTool("build", "-o", binary, module+"/fuzz/strict/canary"); err != nil {
		return err
	}
	cmd := exec.Command(c.emulator, binary)
	cmd.Dir = dir // for any core file
	out, err := cmd.CombinedOutput()
	if err == nil || !bytes.Contains(out, []byte("accessor read")) || !bytes.Contains(out, []byte("SIGBUS")) {
		return fmt.Errorf("the canary did not die of SIGBUS at its misaligned load:\n%s", out)
	}
	return nil
}

func (c cpu) goCommand(verb string, args ...string) *exec.Cmd {
	if c.gccgo != "" {
		args = append([]string{"-compiler=gccgo", "-gccgoflags=all=-O2 -static"}, args...)
	}
	cmd := exec.Command("go", append([]string{verb}, args...)...)
	cmd.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+c.arch, "CGO_ENABLED=0", "GCCGO="+c.gccgo)
	cmd.Env = append(cmd.Env, "RONDO_TEST_EMULATOR="+c.emulator) // for tests that start their own binary
	if c.libc != "" {
		cmd.Env = append(cmd.Env, "QEMU_LD_PREFIX="+c.libc)
	}
	cmd.Stderr = os.Stderr
	return cmd
}

func (c cpu) goTool(verb string, args ...string) error {
	cmd := c.goCommand(verb, args...)
	cmd.Stdout = os.Stdout
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("go %s: %w", verb, err)
	}
	return nil
}
