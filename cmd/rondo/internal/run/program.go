package run

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Statuses as a shell gives them.
const (
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignalled = 128
)

// resolve returns the binary that program names. For a Go package it builds one,
// which remove deletes.
func resolve(ctx context.Context, program string, stderr io.Writer) (binary string, remove func(), err error) {
	info, statErr := os.Stat(program)
	isSource := strings.HasSuffix(program, ".go")
	if binary, err = exec.LookPath(program); err == nil && !isSource {
		return binary, func() {}, nil
	}
	first, _, nested := strings.Cut(program, "/")
	switch {
	case statErr == nil && info.IsDir():
		// From within, so that it may belong to a module other than this one.
		return build(ctx, program, ".", stderr)
	case statErr == nil && isSource:
		return build(ctx, filepath.Dir(program), filepath.Base(program), stderr)
	case statErr == nil:
		binary, err = filepath.Abs(program)
		return binary, func() {}, err
	case nested && strings.Trim(first, ".") != "":
		return build(ctx, "", program, stderr) // It may be an import path.
	}
	return "", nil, &Error{Text: fmt.Sprintf("there is no program or Go package %q", program), Code: statusNotFound}
}

func build(ctx context.Context, dir, pkg string, stderr io.Writer) (binary string, remove func(), err error) {
	out, err := os.MkdirTemp("", "rondo-run-")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.RemoveAll(out) }
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", out+string(filepath.Separator), pkg)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, stderr, time.Second
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+out)
	if err = cmd.Run(); err == nil {
		var built []os.DirEntry
		if built, err = os.ReadDir(out); len(built) == 1 {
			return filepath.Join(out, built[0].Name()), remove, nil
		} else if err == nil {
			err = fmt.Errorf("it holds %d programs", len(built))
		}
	}
	killDescendants(nil) // An interrupted build leaves compilers writing to out.
	remove()
	return "", nil, fmt.Errorf("building %s as a Go package: %w", filepath.Join(dir, pkg), err)
}
