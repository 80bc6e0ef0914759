// Checked is a rank that runs every collective against the oracle while the
// collector returns freed pages to the kernel. That exposes any registration
// that outlives its buffer.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/oracle"
	"github.com/rondo-hpc/rondo/nbc"
	_ "github.com/rondo-hpc/rondo/transport/verbs/ibv"
)

var (
	largest     = flag.Int("largest", 32<<20, "bytes in the largest ordinary buffer")
	largestMade = flag.Int("largest-made", 32<<20, "bytes in the largest buffer from nbc.Make")
	victim      = flag.Int("kill", -1, "the rank that kills itself in mid-transfer")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	go func() {
		for {
			debug.FreeOSMemory()
			time.Sleep(200 * time.Millisecond)
		}
	}()
	ctx := context.Background()
	c, err := nbc.Init(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if *victim >= 0 {
		outlive(ctx, c)
		return
	}
	o, all := oracle.New(c), cases(c.Size())
	for _, k := range all {
		if err := o.Run(ctx, k); err != nil {
			log.Fatal(err)
		}
		if k.Count*k.Element.Size() >= 1<<20 {
			debug.FreeOSMemory()
		}
	}
	if err := errors.Join(o.Close(), c.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("all %d cases were right\n", len(all))
}

func cases(ranks int) (all []oracle.Case) {
	for made, bytes := range []int{*largest, *largestMade} {
		large := func(op coll.Op, bytes int) {
			all = append(all, oracle.Case{
				Op: op, Element: oracle.Int64Sum, Count: bytes / 8, Made: oracle.Everyone * oracle.Ranks(made), Seed: uint64(len(all)),
			})
		}
		for range 3 { // so that addresses come round again
			large(coll.Alltoall, min(bytes/ranks, 1<<20))
		}
		large(coll.Allreduce, bytes)
		large(coll.Scatter, bytes/ranks) // whole blocks, which may exceed the port's largest message
		large(coll.Bcast, bytes)
	}
	for op := range coll.NumOps {
		for _, bytes := range []int{0, 24, 3000, 100_000} {
			k := oracle.Draw(uint64(len(all)), ranks, 0)
			k.Op, k.Count = op, bytes/k.Element.Size()
			all = append(all, k)
		}
	}
	return all
}

// outlive has the victim broadcast until it dies. The others only receive, so
// RDMA itself tells them nothing.
func outlive(ctx context.Context, c *nbc.Comm) {
	buf := make([]byte, 4<<20)
	for round := 0; ; round++ {
		request := nbc.Ibcast(c, buf, *victim)
		if c.Rank() == *victim && round == 2 {
			time.Sleep(10 * time.Millisecond)
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		if err := request.Wait(ctx); errors.Is(err, nbc.ErrPeerLost) {
			fmt.Printf("rank %d got ErrPeerLost: %v\n", c.Rank(), err)
			return
		} else if err != nil {
			log.Fatal(err)
		}
	}
}
