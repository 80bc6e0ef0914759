// Transpose transposes a matrix whose rows are spread over the ranks, and
// overlaps the exchange with the work on either side of it.
//
//	rondo run -n 4 ./examples/transpose
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/rondo-hpc/rondo/nbc"
)

// panelRows is how many of a rank's rows travel in one Ialltoall.
const panelRows = 32

func main() {
	order := flag.Int("order", 2048, "rows and columns, rounded up to a multiple of the ranks")
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	err := nbc.Main(context.Background(), func(ctx context.Context, c *nbc.Comm) error {
		return run(ctx, c, *order)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// transpose sets dst to this rank's rows of the transpose, given its rows of a
// square matrix in src. Each rank has the same number of rows.
func transpose(ctx context.Context, c *nbc.Comm, dst, src []float64, rows int) error {
	order := rows * c.Size()
	outgoing, incoming := make([]float64, len(src)), make([]float64, len(src))
	panel := func(buf []float64, p int) []float64 {
		return buf[p*panelRows*order : min((p+1)*panelRows, rows)*order]
	}

	// A transposed panel has each rank's part in one piece. It travels while
	// the next panel is transposed.
	requests := make([]nbc.Request, (rows+panelRows-1)/panelRows)
	for p := range requests {
		from, to := panel(src, p), panel(outgoing, p)
		height := len(from) / order
		for col := range order {
			for row := range height {
				to[col*height+row] = from[row*order+col]
			}
		}
		requests[p] = nbc.Ialltoall(c, panel(incoming, p), to)
	}

	// Each panel is put in place as it arrives, while later ones travel.
	for p, err := range nbc.Completed(ctx, requests) {
		if err != nil {
			return err
		}
		arrived := panel(incoming, p)
		height := len(arrived) / order
		for piece := range order {
			sender, row := piece/rows, piece%rows
			copy(dst[row*order+sender*rows+p*panelRows:], arrived[piece*height:][:height])
		}
	}
	return nil
}

func run(ctx context.Context, c *nbc.Comm, order int) error {
	if order < 1 || order > 1<<20 {
		return fmt.Errorf("the order must be from 1 to 2^20, not %d", order)
	}
	rows := (order + c.Size() - 1) / c.Size()
	order = rows * c.Size()
	first := c.Rank() * rows
	element := func(row, col int) float64 { return float64(row*order + col) }

	matrix, transposed := make([]float64, rows*order), make([]float64, rows*order)
	for i := range matrix {
		matrix[i] = element(first+i/order, i%order)
	}
	start := time.Now()
	if err := transpose(ctx, c, transposed, matrix, rows); err != nil {
		return err
	}
	elapsed := time.Since(start)

	wrong := []int{0}
	for i, got := range transposed {
		if got != element(i%order, first+i/order) {
			wrong[0]++
		}
	}
	if err := nbc.Iallreduce(c, wrong, wrong, nbc.Sum).Wait(ctx); err != nil {
		return err
	}
	if wrong[0] > 0 {
		return fmt.Errorf("%d elements are wrong", wrong[0])
	}
	if c.Rank() == 0 {
		fmt.Printf("transposed a %d x %d matrix on %d ranks in %v: every element is correct\n",
			order, order, c.Size(), elapsed.Round(time.Microsecond))
	}
	return nil
}
