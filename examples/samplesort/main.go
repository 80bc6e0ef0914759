// Samplesort sorts structs that are spread over the ranks, so that each rank
// ends with one stretch of the sorted whole.
//
//	rondo run -n 4 ./examples/samplesort
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/rondo-hpc/rondo/nbc"
)

// samplesPerRank sets how evenly the result is spread.
const samplesPerRank = 64

func main() {
	count := flag.Int("count", 250_000, "particles on each rank")
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	err := nbc.Main(context.Background(), func(ctx context.Context, c *nbc.Comm) error {
		return run(ctx, c, *count)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// sampleSort returns this rank's stretch, and reorders items on the way. T may
// be any type without pointers, and ranks may hold different numbers of items.
func sampleSort[T any](ctx context.Context, c *nbc.Comm, items []T, compare func(a, b T) int) ([]T, error) {
	slices.SortFunc(items, compare)
	mine := make([]T, min(len(items), samplesPerRank))
	for i := range mine {
		mine[i] = items[i*len(items)/len(mine)]
	}
	counts := make([]int, c.Size())
	if err := nbc.Iallgather(c, counts, []int{len(mine)}).Wait(ctx); err != nil {
		return nil, err
	}
	samples, blocks := allocate[T](counts)
	if err := nbc.Iallgatherv(c, blocks, mine).Wait(ctx); err != nil || len(samples) == 0 {
		return nil, err
	}
	slices.SortFunc(samples, compare)

	// Every rank has the same samples, so all cut at the same values.
	buckets := make([][]T, c.Size())
	for rank := range buckets {
		n := len(items)
		if next := rank + 1; next < c.Size() {
			n, _ = slices.BinarySearchFunc(items, samples[next*len(samples)/c.Size()], compare)
		}
		buckets[rank], items, counts[rank] = items[:n], items[n:], n
	}
	if err := nbc.Ialltoall(c, counts, counts).Wait(ctx); err != nil {
		return nil, err
	}
	stretch, blocks := allocate[T](counts)
	if err := nbc.Ialltoallv(c, blocks, buckets).Wait(ctx); err != nil {
		return nil, err
	}
	slices.SortFunc(stretch, compare)
	return stretch, nil
}

// allocate returns one slice, and its division into blocks of the given lengths.
func allocate[T any](counts []int) (whole []T, blocks [][]T) {
	total := 0
	for _, n := range counts {
		total += n
	}
	whole = make([]T, total)
	rest := whole
	for _, n := range counts {
		blocks, rest = append(blocks, rest[:n]), rest[n:]
	}
	return whole, blocks
}

type particle struct {
	Cell     uint32
	ID       uint64 // from 1
	Position [3]float32
}

// byCell breaks ties by ID, so that a crowded cell can be split between ranks.
func byCell(a, b particle) int { return cmp.Or(cmp.Compare(a.Cell, b.Cell), cmp.Compare(a.ID, b.ID)) }

// newParticle makes the same particle of an ID on any rank. Low cells are crowded.
func newParticle(id uint64) particle {
	rng := rand.New(rand.NewPCG(id, 0))
	return particle{uint32(20 * rng.ExpFloat64()), id, [3]float32{rng.Float32(), rng.Float32(), rng.Float32()}}
}

var later = nbc.NewOp("later particle", true, func(dst, a, b []particle) {
	for i := range dst {
		if dst[i] = a[i]; byCell(a[i], b[i]) < 0 {
			dst[i] = b[i]
		}
	}
})

// check accepts particles that are intact, in strictly rising order across all
// ranks, and as many as there should be. Then none is lost or doubled.
func check(ctx context.Context, c *nbc.Comm, stretch []particle, want int) error {
	last, before, total := make([]particle, 1), make([]particle, 1), []int{len(stretch)}
	if len(stretch) > 0 {
		last[0] = stretch[len(stretch)-1]
	}
	if err := nbc.WaitAll(ctx, nbc.Iexscan(c, before, last, later), nbc.Iallreduce(c, total, total, nbc.Sum)); err != nil {
		return err
	}
	if total[0] != want {
		return fmt.Errorf("%d particles are left of %d", total[0], want)
	}
	for _, p := range stretch {
		if p != newParticle(p.ID) || byCell(before[0], p) >= 0 {
			return fmt.Errorf("particle %d is damaged or out of order", p.ID)
		}
		before[0] = p
	}
	return nbc.Ibarrier(c).Wait(ctx) // ends in an error if another rank found a fault
}

func run(ctx context.Context, c *nbc.Comm, count int) error {
	if count < 0 || count > 1<<30 {
		return fmt.Errorf("the count must be from 0 to 2^30, not %d", count)
	}
	particles := make([]particle, count)
	for i := range particles {
		particles[i] = newParticle(uint64(1 + c.Rank()*count + i))
	}
	stretch, err := sampleSort(ctx, c, particles, byCell)
	if err != nil {
		return err
	}
	if err := check(ctx, c, stretch, count*c.Size()); err != nil {
		return err
	}
	if c.Rank() == 0 {
		fmt.Printf("sorted %d particles on %d ranks: all are intact and in order\n", count*c.Size(), c.Size())
	}
	return nil
}
