package nbc_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/rondo-hpc/rondo/nbc"
)

// onRanks runs an example's body on goroutine ranks.
func onRanks(ranks int, body func(context.Context, *nbc.Comm) error) {
	if err := nbc.Run(context.Background(), ranks, body); err != nil {
		log.Fatal(err)
	}
}

// printOn prints on one rank alone, so that an example's output has one order.
func printOn(c *nbc.Comm, rank int, values ...any) {
	if c.Rank() == rank {
		fmt.Println(values...)
	}
}

// Started by a launcher, each process is one rank. Alone, it is a job of one.
func ExampleMain() {
	err := nbc.Main(context.Background(), func(ctx context.Context, c *nbc.Comm) error {
		total := []int{c.Rank() + 1}
		if err := nbc.Iallreduce(c, total, total, nbc.Sum).Wait(ctx); err != nil {
			return err
		}
		fmt.Printf("rank %d of %d has the total %d\n", c.Rank(), c.Size(), total[0])
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 of 1 has the total 1
}

func ExampleInit() {
	c, err := nbc.Init(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("rank", c.Rank(), "of", c.Size())
	if err := c.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: rank 0 of 1
}

func ExampleRun() {
	ranks := make([]int, 4)
	err := nbc.Run(context.Background(), len(ranks), func(ctx context.Context, c *nbc.Comm) error {
		return nbc.Igather(c, ranks, []int{c.Rank()}, 0).Wait(ctx) // only the root uses dst
	})
	fmt.Println(ranks, err)
	// Output: [0 1 2 3] <nil>
}

func ExampleIalltoall() {
	onRanks(3, func(ctx context.Context, c *nbc.Comm) error {
		src := []int{10 * c.Rank(), 10*c.Rank() + 1, 10*c.Rank() + 2} // a block for each rank
		dst := make([]int, len(src))
		req := nbc.Ialltoall(c, dst, src)
		// Work that leaves dst alone and does not write src goes here.
		if err := req.Wait(ctx); err != nil {
			return err
		}
		printOn(c, 1, dst)
		return nil
	})
	// Output: [1 11 21]
}

// bcastSlice returns the root's slice on every rank.
func bcastSlice[T any](ctx context.Context, c *nbc.Comm, values []T, root int) ([]T, error) {
	length := []int{len(values)}
	if err := nbc.Ibcast(c, length, root).Wait(ctx); err != nil {
		return nil, err
	}
	if c.Rank() != root {
		values = make([]T, length[0])
	}
	return values, nbc.Ibcast(c, values, root).Wait(ctx)
}

// When only the root knows the length, broadcast that first.
func ExampleIbcast_unknownLength() {
	onRanks(3, func(ctx context.Context, c *nbc.Comm) error {
		var settings []byte
		if c.Rank() == 0 {
			settings = []byte(`{"steps": 100}`)
		}
		settings, err := bcastSlice(ctx, c, settings, 0)
		printOn(c, 2, string(settings))
		return err
	})
	// Output: {"steps": 100}
}

func TestBcastSlice(t *testing.T) {
	for _, ranks := range []int{1, 2, 5} {
		err := nbc.Run(t.Context(), ranks, func(ctx context.Context, c *nbc.Comm) error {
			got, err := bcastSlice(ctx, c, fmt.Appendf(nil, "from %d", c.Rank()*100), 0)
			if err == nil && string(got) != "from 0" {
				t.Errorf("rank %d of %d got %q", c.Rank(), ranks, got)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// Blocks are slices, so there are no counts and displacements to keep in step.
func ExampleIallgatherv() {
	onRanks(3, func(ctx context.Context, c *nbc.Comm) error {
		words := []string{"one", "three", "eleven"}
		text := []byte("... ..... ......")
		blocks := [][]byte{text[:3], text[4:9], text[10:]}
		err := nbc.Iallgatherv(c, blocks, []byte(words[c.Rank()])).Wait(ctx)
		printOn(c, 0, string(text))
		return err
	})
	// Output: one three eleven
}

// An exclusive scan of lengths gives each rank its offset in a shared file.
func ExampleIexscan() {
	onRanks(4, func(ctx context.Context, c *nbc.Comm) error {
		length, offset := []int64{100 * int64(c.Rank()+1)}, []int64{0}
		err := nbc.Iexscan(c, offset, length, nbc.Sum).Wait(ctx)
		printOn(c, 3, offset[0])
		return err
	})
	// Output: 600
}

func ExampleLoc() {
	onRanks(4, func(ctx context.Context, c *nbc.Comm) error {
		cost := []float64{7, 2.5, 9, 2.5}[c.Rank()]
		best := []nbc.Loc[float64]{{Value: cost, Index: int64(c.Rank())}}
		err := nbc.Iallreduce(c, best, best, nbc.MinLoc).Wait(ctx)
		printOn(c, 0, "rank", best[0].Index, "has", best[0].Value)
		return err
	})
	// Output: rank 1 has 2.5
}

func ExampleFloat16() {
	onRanks(2, func(ctx context.Context, c *nbc.Comm) error {
		gradient := []nbc.Float16{nbc.NewFloat16(0.25 + float32(c.Rank()))}
		err := nbc.Iallreduce(c, gradient, gradient, nbc.Avg).Wait(ctx)
		printOn(c, 0, gradient[0].Float32())
		return err
	})
	// Output: 0.75
}

func ExampleNewOp() {
	type interval struct{ Low, High float64 }
	hull := nbc.NewOp("hull", true, func(dst, a, b []interval) {
		for i := range dst {
			dst[i] = interval{min(a[i].Low, b[i].Low), max(a[i].High, b[i].High)}
		}
	})
	onRanks(3, func(ctx context.Context, c *nbc.Comm) error {
		bounds := []interval{{float64(c.Rank()), float64(c.Rank()) + 0.5}}
		err := nbc.Iallreduce(c, bounds, bounds, hull).Wait(ctx)
		printOn(c, 0, bounds[0])
		return err
	})
	// Output: {0 2.5}
}

// Each rank sends column j of its matrix to rank j, with no packing.
func ExampleStrided() {
	onRanks(2, func(ctx context.Context, c *nbc.Comm) error {
		const rows, cols = 3, 2
		matrix := [][]int{{0, 1, 2, 3, 4, 5}, {10, 11, 12, 13, 14, 15}}[c.Rank()]
		received := make([]int, rows*c.Size())
		var dst, src []nbc.View
		for peer := range c.Size() {
			src = append(src, nbc.Strided(matrix[peer:], rows, 1, cols))
			dst = append(dst, nbc.Contiguous(received[peer*rows:][:rows]))
		}
		err := nbc.Ialltoallw(c, dst, src).Wait(ctx)
		printOn(c, 1, received)
		return err
	})
	// Output: [1 3 5 11 13 15]
}

func ExampleCompleted() {
	onRanks(2, func(ctx context.Context, c *nbc.Comm) error {
		buckets, total := [][]int{{1}, {2, 3}, {4}}, 0
		var reqs []nbc.Request
		for _, bucket := range buckets {
			reqs = append(reqs, nbc.Iallreduce(c, bucket, bucket, nbc.Sum))
		}
		for i, err := range nbc.Completed(ctx, reqs) {
			if err != nil {
				return err
			}
			total += buckets[i][0]
		}
		printOn(c, 0, total)
		return nil
	})
	// Output: 14
}

func ExampleIsend() {
	onRanks(3, func(ctx context.Context, c *nbc.Comm) error {
		const tag = 0
		next, previous := (c.Rank()+1)%c.Size(), (c.Rank()+c.Size()-1)%c.Size()
		got := make([]int, 1)
		err := nbc.WaitAll(ctx, nbc.Irecv(c, got, previous, tag), nbc.Isend(c, []int{c.Rank()}, next, tag))
		printOn(c, 0, got)
		return err
	})
	// Output: [2]
}

func ExampleComm_Split() {
	onRanks(6, func(ctx context.Context, c *nbc.Comm) error {
		row, err := c.Split(ctx, c.Rank()/3, c.Rank())
		if err != nil {
			return err
		}
		defer row.Close()
		members := make([]int, row.Size())
		err = nbc.Iallgather(row, members, []int{c.Rank()}).Wait(ctx)
		printOn(c, 4, members)
		return err
	})
	// Output: [3 4 5]
}

// Rank 1 is in the top row, so nothing arrives in the block for the rank above it.
func ExampleComm_Cart() {
	onRanks(6, func(ctx context.Context, c *nbc.Comm) error {
		grid, err := c.Cart(ctx, []int{2, 3}, []bool{false, true})
		if err != nil {
			return err
		}
		defer grid.Close()
		around := []int{-1, -1, -1, -1} // above, below, left, right
		err = nbc.IneighborAllgather(grid, around, []int{grid.Rank()}).Wait(ctx)
		printOn(c, 1, around)
		return err
	})
	// Output: [-1 4 0 2]
}

func ExamplePrepare() {
	onRanks(2, func(ctx context.Context, c *nbc.Comm) error {
		values := []int{1}
		plan, err := nbc.Prepare(ctx, c, func(c *nbc.Comm) {
			nbc.Iallreduce(c, values, values, nbc.Sum)
		})
		if err != nil {
			return err
		}
		defer plan.Free()
		for range 10 {
			if err := plan.Start().Wait(ctx); err != nil {
				return err
			}
		}
		printOn(c, 0, values)
		return nil
	})
	// Output: [1024]
}

func ExampleMake() {
	onRanks(2, func(ctx context.Context, c *nbc.Comm) error {
		buf, err := nbc.Make[float32](c, 1<<16)
		if err != nil {
			return err
		}
		defer nbc.Free(buf)
		buf[0] = float32(c.Rank())
		err = nbc.Ibcast(c, buf, 1).Wait(ctx)
		printOn(c, 0, buf[:2])
		return err
	})
	// Output: [1 0]
}

// Ranks that disagree get an error, not a hang or wrong data.
func Example_mismatch() {
	err := nbc.Run(context.Background(), 2, func(ctx context.Context, c *nbc.Comm) error {
		values := make([]int, 1+c.Rank())
		return nbc.Iallreduce(c, values, values, nbc.Sum).Wait(ctx)
	})
	fmt.Println(errors.Is(err, nbc.ErrMismatch))
	// Output: true
}
