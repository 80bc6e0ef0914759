//go:build linux

// Package launch tests real jobs under real launchers.
package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/rondo-hpc/rondo/nbc"
)

// TestMain lets this binary be a rank: it takes the arguments act SCENE [RANK],
// where RANK is the one that does what the scene says.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "act" {
		os.Exit(m.Run())
	}
	if err := act(context.Background(), os.Args[2], append(os.Args, "")[3]); err != nil {
		fmt.Println("error:", err)
		os.Exit(1)
	}
}

func act(ctx context.Context, scene, star string) error {
	c, err := nbc.Init(ctx)
	if err != nil {
		return err
	}
	if err := nbc.Ibarrier(c).Wait(ctx); err != nil {
		return err
	}
	if fmt.Sprint(c.Rank()) == star {
		if err := misbehave(ctx, c, scene); err != nil {
			return err
		}
	}
	if scene != "barrier" {
		ones := []int{1}
		if err := nbc.Iallreduce(c, ones, ones, nbc.Sum).Wait(ctx); err != nil {
			return err
		}
		fmt.Printf("rank %d counts %d\n", c.Rank(), ones[0])
	}
	return c.Close()
}

func misbehave(ctx context.Context, c *nbc.Comm, scene string) error {
	switch scene {
	case "kill":
		return syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "exit":
		os.Exit(0)
	case "abort":
		c.Abort(errors.New("out of disk"))
		time.Sleep(200 * time.Millisecond) // The others exit first.
		os.Exit(42)
	case "rejoin":
		_, err := nbc.Init(ctx)
		fmt.Println("again:", err)
		out, _ := exec.Command(os.Args[0], "act", "count").Output()
		fmt.Printf("child: %s", out)
	}
	return nil
}
