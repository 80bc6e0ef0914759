// Fft computes the 2-D Fourier transform of a matrix whose rows are spread over
// the ranks. Strided views move the data from rows to columns with no packing.
// It is a module of its own, so that users of Rondo do not depend on gonum.
//
//	rondo run -n 4 ./examples/fft
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/rondo-hpc/rondo/nbc"
)

// panels is how many exchanges a rank's rows are cut into.
const panels = 4

func main() {
	order := flag.Int("order", 1024, "rows and columns")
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

// A span is the indices from first up to first+count.
type span struct{ first, count int }

// part returns the i-th of n nearly equal parts of s.
func (s span) part(i, n int) span {
	lo, hi := s.count*i/n, s.count*(i+1)/n
	return span{s.first + lo, hi - lo}
}

// fft2 transforms an n x n matrix. It overwrites this rank's rows, and returns
// its columns of the result: n rows, each as long as its share.
func fft2(ctx context.Context, c *nbc.Comm, rows []complex128, n int) ([]complex128, error) {
	share := func(rank int) span { return span{0, n}.part(rank, c.Size()) }
	width := share(c.Rank()).count
	columns := make([]complex128, n*width)
	fft := fourier.NewCmplxFFT(n)

	// Each panel of rows travels while the next is transformed.
	requests := make([]nbc.Request, panels)
	dst, src := make([]nbc.View, c.Size()), make([]nbc.View, c.Size())
	for p := range requests {
		mine := span{0, width}.part(p, panels)
		panel := rows[mine.first*n:][:mine.count*n]
		for row := range slices.Chunk(panel, n) {
			fft.Coefficients(row, row)
		}
		for peer := range c.Size() {
			cols, theirs := share(peer), share(peer).part(p, panels)
			src[peer] = nbc.Strided(panel[min(cols.first, len(panel)):], mine.count, cols.count, n)
			dst[peer] = nbc.Contiguous(columns[theirs.first*width:][:theirs.count*width])
		}
		requests[p] = nbc.Ialltoallw(c, dst, src)
	}
	if err := nbc.WaitAll(ctx, requests...); err != nil {
		return nil, err
	}

	column := make([]complex128, n)
	for j := range width {
		for i := range column {
			column[i] = columns[i*width+j]
		}
		for i, value := range fft.Coefficients(column, column) {
			columns[i*width+j] = value
		}
	}
	return columns, nil
}

// run transforms a sum of plane waves, whose spectrum is known: one peak each.
func run(ctx context.Context, c *nbc.Comm, n int) error {
	if n < 1 || n > 1<<20 {
		return fmt.Errorf("the order must be from 1 to 2^20, not %d", n)
	}
	waves := map[[2]int]complex128{}
	for i, frequency := range [][2]int{{1, 2}, {n / 3, n - 1}, {n - 1, n / 2}} {
		waves[[2]int{frequency[0] % n, frequency[1] % n}] += complex(1, float64(i))
	}
	mine := span{0, n}.part(c.Rank(), c.Size())
	rows := make([]complex128, mine.count*n)
	for frequency, amplitude := range waves {
		for i := range rows {
			phase := (frequency[0]*(mine.first+i/n) + frequency[1]*(i%n)) % n
			rows[i] += amplitude * cmplx.Rect(1, 2*math.Pi*float64(phase)/float64(n))
		}
	}

	columns, err := fft2(ctx, c, rows, n)
	if err != nil {
		return err
	}

	worst := []float64{0}
	for i, got := range columns {
		want := waves[[2]int{i / mine.count, mine.first + i%mine.count}]
		worst[0] = max(worst[0], cmplx.Abs(got/complex(float64(n*n), 0)-want))
	}
	if err := nbc.Iallreduce(c, worst, worst, nbc.Max).Wait(ctx); err != nil {
		return err
	}
	if math.IsNaN(worst[0]) || worst[0] > 1e-9 {
		return fmt.Errorf("a coefficient is off by %g", worst[0])
	}
	if c.Rank() == 0 {
		fmt.Printf("transformed a %d x %d matrix on %d ranks: correct to %.1e\n", n, n, c.Size(), worst[0])
	}
	return nil
}
