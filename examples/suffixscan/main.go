// Command suffixscan adds a collective that neither Rondo nor MPI has: a scan
// from the right, which gives each rank the reduction of its own vector and
// those of all higher ranks. It builds the schedules, proves them, and runs them.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/rondo-hpc/rondo/nbc"
	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

const elem = 8 // bytes in an int64

// suffixScan returns one rank's part for vectors of n bytes. Each exchange
// doubles the number of ranks that dst covers.
func suffixScan(rank, size int, n uint64) (*schedule.Schedule, error) {
	dst := schedule.Operand{Slot: schedule.Buffer(0)}
	src := schedule.Operand{Slot: schedule.Buffer(1)}
	higher := schedule.Operand{Slot: schedule.Scratch}

	var b schedule.Builder
	b.Reset(schedule.Header{Name: "suffix scan", Rank: rank, Size: size, Elem: elem})
	b.Copy(dst, src, n)
	for distance := 1; distance < size; distance *= 2 {
		b.EndRound()
		if rank-distance >= 0 {
			b.Send(rank-distance, 0, dst, n)
		}
		if rank+distance < size {
			b.Recv(rank+distance, 0, higher, n)
			b.EndRound() // dst must not change while it is being sent
			b.Reduce(dst, dst, higher, n)
		}
	}
	return b.Build()
}

// prove checks the whole job against the definition, for any operator.
func prove(size int, n uint64) (err error) {
	job := make([]*schedule.Schedule, size)
	sources := make([]check.Input, size)
	var spec check.Spec
	for rank := range size {
		if job[rank], err = suffixScan(rank, size, n); err != nil {
			return err
		}
		sources[rank] = check.Input{Rank: rank, Buffer: 1}
		spec.Outputs = append(spec.Outputs, check.Output{Rank: rank, Buffer: 0, Len: n, From: sources[rank:]})
	}
	return check.Job(job, &spec)
}

func run(ctx context.Context, c *nbc.Comm) error {
	src := []int64{1, int64(c.Rank())}
	dst := make([]int64, len(src))
	n := uint64(len(src)) * elem
	if c.Rank() == 0 {
		if err := prove(c.Size(), n); err != nil {
			return err
		}
	}
	s, err := suffixScan(c.Rank(), c.Size(), n)
	if err != nil {
		return err
	}
	req := nbc.Istart(c, s, nbc.Sum, nbc.Contiguous(dst), nbc.Contiguous(src))
	if err := req.Wait(ctx); err != nil {
		return err
	}

	first, last := int64(c.Rank()), int64(c.Size()-1)
	if count := last - first + 1; dst[0] != count || dst[1] != count*(first+last)/2 {
		return fmt.Errorf("rank %d has the wrong sums %v", c.Rank(), dst)
	}
	fmt.Printf("ranks %d to %d: there are %d, and they add up to %d\n", first, last, dst[0], dst[1])
	return nil
}

func main() {
	if err := nbc.Main(context.Background(), run); err != nil {
		log.Fatal(err)
	}
}
