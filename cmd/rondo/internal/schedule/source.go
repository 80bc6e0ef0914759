package schedule

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// job returns the schedules that an argument names: a built-in collective's or a file's.
func (f *shapeFlags) job(cmd *cobra.Command, arg string) ([]*schedule.Schedule, error) {
	if isFile(arg) {
		return load(cmd, arg)
	}
	call, algorithm, err := f.chosen(arg)
	if err != nil {
		return nil, err
	}
	return call.Compile(algorithm)
}

// isFile is true of anything that exists or does not start with an operation's name.
func isFile(arg string) bool {
	if info, err := os.Stat(arg); err == nil && !info.IsDir() {
		return true
	}
	return notOperation(arg) != nil
}

func notOperation(arg string) error {
	name, _, _ := strings.Cut(arg, "/")
	_, err := coll.ParseOp(name)
	return err
}

func load(cmd *cobra.Command, path string) ([]*schedule.Schedule, error) {
	if path == "-" {
		return schedule.Read(cmd.InOrStdin())
	}
	job, err := schedule.Load(path)
	if errors.Is(err, fs.ErrNotExist) && !strings.Contains(path, ".") {
		err = fmt.Errorf("no file %q, and %w", path, notOperation(path))
	}
	return job, err
}
