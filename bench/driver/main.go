// Driver is Rondo's side of the race, and the twin of bench/mpi/driver.c.
// bench/contender.go describes the commands that a rank reads from its FIFO.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/pprof"
	"strconv"

	"github.com/rondo-hpc/rondo/internal/workload"
	"github.com/rondo-hpc/rondo/internal/workload/measure"
	"github.com/rondo-hpc/rondo/nbc"
)

var (
	shared     = flag.Bool("make", false, "take buffers from nbc.Make")
	plan       = flag.Bool("plan", false, "start plans instead of making calls")
	goroutines = flag.Bool("goroutines", false, "run the ranks as goroutines")
	ranks      = flag.Int("n", 2, "number of goroutine ranks")
	cpuProfile = flag.String("cpuprofile", "", "write rank N's CPU profile to `FILE`.N")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 {
		log.Fatal("usage: driver [FLAGS] FOLDER")
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	// Real programs wait with a context that can end.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if *goroutines {
		return nbc.Run(ctx, *ranks, serve)
	}
	return nbc.Main(ctx, serve)
}

func serve(ctx context.Context, c *nbc.Comm) error {
	// A process's first rank does what is done once for each process.
	first := !*goroutines || c.Rank() == 0
	if *cpuProfile != "" && first {
		profile, err := os.Create(*cpuProfile + "." + strconv.Itoa(c.Rank()))
		if err != nil {
			return err
		}
		defer profile.Close()
		if err := pprof.StartCPUProfile(profile); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	commands, err := os.Open(filepath.Join(flag.Arg(0), strconv.Itoa(c.Rank())))
	if err != nil {
		return err
	}
	defer commands.Close()
	defer context.AfterFunc(ctx, func() { commands.Close() })() // another goroutine rank failed
	replies, err := os.OpenFile(filepath.Join(flag.Arg(0), "replies"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer replies.Close()

	r := rank{c: c, collects: first}
	lines := bufio.NewScanner(commands)
	for reply := int64(os.Getpid()); ; {
		if _, err := fmt.Fprintln(replies, reply); err != nil {
			return err
		}
		if !lines.Scan() {
			return errors.Join(lines.Err(), r.drop())
		}
		if reply, err = r.obey(ctx, lines.Text()); err != nil {
			return err
		}
	}
}

type rank struct {
	c        *nbc.Comm
	work     *workload.Workload
	collects bool
}

func (r *rank) obey(ctx context.Context, line string) (reply int64, err error) {
	var (
		times int
		cell  measure.Cell
	)
	is := func(format string, values ...any) bool {
		_, err := fmt.Sscanf(line, format, values...)
		return err == nil
	}
	switch {
	case r.work != nil && is("time %d", &times):
		took, err := r.work.Time(ctx, times)
		return int64(took), err
	case r.work != nil && line == "check":
		return 0, r.work.Check(ctx)
	case is("cell %s %d %d %t %t", &cell.Op, &cell.Bytes, &cell.Window, &cell.Fresh, &cell.Unaligned):
		if err := r.drop(); err != nil {
			return 0, err
		}
		r.work, err = workload.New(ctx, r.c, cell, workload.Options{Make: *shared, Plan: *plan})
		if r.collects {
			debug.FreeOSMemory() // now, and not during somebody's slice
		}
		return 0, err
	}
	return 0, fmt.Errorf("unknown command %q", line)
}

func (r *rank) drop() error {
	if r.work == nil {
		return nil
	}
	return r.work.Close()
}
