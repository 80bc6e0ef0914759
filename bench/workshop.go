//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed mpi/driver.c
var mpiDriverSource string

// A workshop installs the peers and builds the drivers in a folder that lasts between races.
type workshop struct {
	dir string
	log io.Writer
}

func (w workshop) prefix(lib *library) string { return filepath.Join(w.dir, "peers", lib.name) }
func (w workshop) binary(name string) string  { return filepath.Join(w.dir, "bin", name) }

// mpiDriver names the binary after its source, so that it is never stale.
func (w workshop) mpiDriver(lib *library) string {
	return w.binary(fmt.Sprintf("%s-%.6x", lib.name, sha256.Sum256([]byte(mpiDriverSource))))
}

func (w workshop) buildRondo(ctx context.Context) error {
	const module = "github.com/rondo-hpc/rondo"
	cmd := exec.CommandContext(ctx, "go", "build", "-o", w.binary("")+"/", module+"/cmd/rondo", module+"/bench/driver")
	return runQuietly(cmd)
}

func (w workshop) buildPeer(ctx context.Context, lib *library) error {
	headers := lib
	if lib.headers != nil {
		headers = lib.headers
	}
	for _, needed := range []*library{lib, headers} {
		if err := w.install(ctx, needed); err != nil {
			return err
		}
	}
	if exists(w.mpiDriver(lib)) {
		return nil
	}
	if err := os.MkdirAll(w.binary(""), 0o777); err != nil {
		return err
	}
	libs := filepath.Join(w.prefix(lib), "lib")
	cmd := exec.CommandContext(ctx, "gcc", "-O2", "-x", "c", "-", "-o", w.mpiDriver(lib),
		"-I", filepath.Join(w.prefix(headers), "include"), "-L", libs, "-Xlinker", "-rpath="+libs, "-lmpi")
	cmd.Stdin = strings.NewReader(mpiDriverSource)
	return runQuietly(cmd)
}

func (w workshop) install(ctx context.Context, lib *library) error {
	if exists(filepath.Join(w.prefix(lib), "bin", "mpiexec")) {
		return nil
	}
	packages := strings.Join(lib.packages, ", ")
	fmt.Fprintf(w.log, "installing %s from conda-forge into %s\n", packages, w.prefix(lib))
	args := append([]string{"create", "-y", "-p", w.prefix(lib), "--override-channels", "-c", "conda-forge"}, lib.packages...)
	err := runQuietly(exec.CommandContext(ctx, "micromamba", args...))
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("installing %s needs micromamba on PATH: get it from conda-forge, or race without MPI with --peers none", packages)
	}
	return err
}

// runQuietly shows a command's output only if it fails.
func runQuietly(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
