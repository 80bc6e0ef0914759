package oracle

import (
	"context"
	"errors"
	"fmt"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc"
)

// JobSizes are the numbers of ranks at which every operation must be right.
var JobSizes = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 33}

// EveryOperation checks each operation with empty blocks, with short ones, and
// with ones that are as long as the size of the job makes affordable. The cases
// of each length are outstanding together.
func EveryOperation(ctx context.Context, c *nbc.Comm) error {
	d := NewDeck(c.Size())
	for _, bytes := range []int{0, 100, (1 << 20) / c.Size() / c.Size()} {
		var cases []Case
		for op := range coll.NumOps {
			k := d.Deal(op)
			k.Count = bytes / k.Element.Size()
			if bytes == 100 {
				k.Least = 1 // or a small job's v and w forms might move nothing
			}
			cases = append(cases, k)
		}
		if err := RunTogether(ctx, c, cases...); err != nil {
			return err
		}
	}
	return nil
}

// A PlanJob is a number of ranks, and a length of blocks for [EveryPlan].
type PlanJob struct{ Ranks, Bytes int }

func (j PlanJob) String() string { return fmt.Sprintf("%dx%dB", j.Ranks, j.Bytes) }

// PlanJobs take plans along every way in which a block travels. The first two are the quickest.
var PlanJobs = []PlanJob{
	{3, 100}, {2, 32 << 10}, {1, 100}, {2, 100}, {5, 100}, {8, 100},
	{3, 32 << 10}, {5, 32 << 10}, // past the eager limit of verbs, and shm lends memory from Make
	{3, 256 << 10}, {4, 256 << 10}, // past that of tcp, and shm may lend a process's ordinary memory
	{2, 1 << 20}, // past that of shm between processes
}

// EveryPlan checks each operation as a plan that is started four times, with
// memory from nbc.Make on no rank, on every other rank and on all. Every block is
// longer than the given bytes.
func EveryPlan(ctx context.Context, c *nbc.Comm, bytes int) error {
	const everyOther = 0x5555555555555555
	// Left to itself, a long scan goes in pieces that are below tcp's eager limit.
	unsplit, err := c.UseAlgorithm(ctx, "scan=doubling")
	if err != nil {
		return err
	}
	d, usual := NewDeck(c.Size()), New(c)
	for op := range coll.NumOps {
		o := usual
		if op == coll.Scan {
			o = New(unsplit)
		}
		for _, made := range []Ranks{0, everyOther, Everyone} {
			k := d.Deal(op)
			if bytes > 1<<10 {
				k.Element = Int64Sum // the quickest to check
			}
			k.Starts, k.Made, k.Least = 4, made, bytes/k.Element.Size()+1
			if op == coll.Allreduce || op == coll.Reduce || op == coll.Bcast {
				k.Least *= c.Size() // an algorithm may cut the vector into a block for each rank
			}
			k.Count = k.Least + k.Least/8
			if err := o.Run(ctx, k); err != nil {
				return err
			}
		}
	}
	return errors.Join(usual.Close(), unsplit.Close())
}
