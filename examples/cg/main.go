// Cg solves a linear system on a periodic 4-D lattice by conjugate gradients.
// A persistent plan exchanges the halos while each rank works on its own sites.
//
//	rondo run -n 4 ./examples/cg
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/rondo-hpc/rondo/nbc"
)

const (
	tolerance     = 1e-10 // of the residual, relative to the right-hand side
	maxIterations = 500
)

func main() {
	side := flag.Int("side", 12, "sites along each edge of a rank's hypercube")
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	err := nbc.Main(context.Background(), func(ctx context.Context, c *nbc.Comm) error {
		return run(ctx, c, *side)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// startDot starts a dot product over all ranks, into result[0].
func startDot(c *nbc.Comm, result, u, v []float64) nbc.Request {
	result[0] = 0
	for i := range u {
		result[0] += u[i] * v[i]
	}
	return nbc.Iallreduce(c, result, result, nbc.Sum)
}

// solve returns x such that a*x = b. All ranks get the same bits from each dot
// product, so they stop at the same iteration.
func solve(ctx context.Context, c *nbc.Comm, a *operator, b []float64) (x []float64, iterations int, err error) {
	x = make([]float64, len(b))
	r, p, ap, dot := slices.Clone(b), a.input, make([]float64, len(b)), []float64{0}
	copy(p, r)
	if err := startDot(c, dot, r, r).Wait(ctx); err != nil {
		return nil, 0, err
	}
	rr := dot[0]
	for goal := tolerance * tolerance * rr; rr > goal; iterations++ {
		if iterations == maxIterations {
			return nil, 0, fmt.Errorf("no convergence in %d iterations", iterations)
		}
		if err := a.apply(ctx, ap); err != nil {
			return nil, 0, err
		}
		if err := startDot(c, dot, p, ap).Wait(ctx); err != nil {
			return nil, 0, err
		}
		alpha := rr / dot[0]
		for i := range r {
			r[i] -= alpha * ap[i]
		}
		norm := startDot(c, dot, r, r)
		for i := range x { // hides the reduction
			x[i] += alpha * p[i]
		}
		if err := norm.Wait(ctx); err != nil {
			return nil, 0, err
		}
		beta := dot[0] / rr
		for i := range p {
			p[i] = r[i] + beta*p[i]
		}
		rr = dot[0]
	}
	return x, iterations, nil
}

// problem picks a solution and works out its right-hand side site by site,
// with no communication, so that it does not share the operator's mistakes.
func problem(dims, coords []int, side int) (solution, b []float64) {
	value := func(site [dimensions]int) float64 {
		index := 0
		for d, x := range site {
			extent := dims[d] * side
			index = index*extent + (coords[d]*side+x+extent)%extent
		}
		return rand.New(rand.NewPCG(uint64(index), 0)).Float64()
	}
	for i := range side * side * side * side {
		site := [dimensions]int{i / side / side / side, i / side / side % side, i / side % side, i % side}
		sum := diagonal * value(site)
		for d := range site {
			below, above := site, site
			below[d]--
			above[d]++
			sum -= value(below) + value(above)
		}
		solution, b = append(solution, value(site)), append(b, sum)
	}
	return solution, b
}

func run(ctx context.Context, c *nbc.Comm, side int) error {
	if side < 1 || side > 100 {
		return fmt.Errorf("the side must be from 1 to 100, not %d", side)
	}
	dims := nbc.Dims(c.Size(), dimensions)
	grid, err := c.Cart(ctx, dims, slices.Repeat([]bool{true}, dimensions))
	if err != nil {
		return err
	}
	defer grid.Close()
	a, err := newOperator(ctx, grid, side)
	if err != nil {
		return err
	}
	defer a.exchange.Free()

	want, b := problem(dims, grid.Coords(grid.Rank()), side)
	x, iterations, err := solve(ctx, grid, a, b)
	if err != nil {
		return err
	}

	worst := []float64{0}
	for i := range x {
		worst[0] = max(worst[0], math.Abs(x[i]-want[i]))
	}
	if err := nbc.Iallreduce(grid, worst, worst, nbc.Max).Wait(ctx); err != nil {
		return err
	}
	if math.IsNaN(worst[0]) || worst[0] > 1e-6 {
		return fmt.Errorf("the solution is off by %g", worst[0])
	}
	if c.Rank() == 0 {
		fmt.Printf("solved for %d sites on a %v grid of ranks in %d iterations: correct to %.1e\n",
			len(x)*c.Size(), dims, iterations, worst[0])
	}
	return nil
}
