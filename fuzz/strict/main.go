// Strict tests Rondo under emulation on CPUs that are big-endian, 32-bit or
// strict about alignment. Arguments name the CPUs; the default is all of them.
//
//	go run ./fuzz/strict [mips64] [sparc64] [mips] [arm64]
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

var cpus = []cpu{
	{arch: "mips64", emulator: "qemu-mips64", traps: true, packages: []string{"/..."}, everyJobSize: true},
	{arch: "sparc64", emulator: "qemu-sparc64", traps: true, gccgo: "sparc64-linux-gnu-gccgo", packages: []string{"/nbc/schedule"}},
	{arch: "mips", emulator: "qemu-mips", packages: []string{"/nbc/...", "/fuzz"}},
	{arch: "arm64", emulator: "qemu-aarch64", libc: "/usr/aarch64-linux-gnu", packages: []string{"/..."}},
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "strict:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	for _, c := range chosen {
		if err := c.installed(); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp("", "rondo-strict-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	var failures []error
	for _, c := range chosen {
		fmt.Println("==", c.arch)
		start := time.Now()
		if err := c.check(dir); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c.arch, err))
			continue
		}
		fmt.Printf("== %s passed in %.0f s\n", c.arch, time.Since(start).Seconds())
	}
	return errors.Join(failures...)
}

func choose(names []string) (chosen []cpu, err error) {
	if len(names) == 0 {
		return cpus, nil
	}
	for _, name := range names {
		i := slices.IndexFunc(cpus, func(c cpu) bool { return strings.EqualFold(c.arch, name) })
		if i < 0 {
			return nil, fmt.Errorf("unknown CPU %q: choose from mips64, sparc64, mips and arm64", name)
		}
		chosen = append(chosen, cpus[i])
	}
	return chosen, nil
}
