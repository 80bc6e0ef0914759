package main

import (
	"context"

	"github.com/rondo-hpc/rondo/nbc"
)

const (
	dimensions = 4
	// diagonal is the Laplacian's own plus a squared mass, which makes the
	// operator positive definite.
	diagonal = 2*dimensions + 0.25
)

// An operator is diagonal*v minus the sum of v's eight neighbours, on a periodic
// lattice of which each rank holds a hypercube, in row-major order.
type operator struct {
	side     int       // of the hypercube
	input    []float64 // what apply reads
	halos    [2 * dimensions][]float64
	exchange *nbc.Plan
}

// A face is the sites at one end of a dimension, as runs in a hypercube.
type face struct{ first, runs, length, stride int }

// face numbers the faces as a Cartesian communicator does its neighbours: the
// lower and then the upper, for each dimension.
func (a *operator) face(i int) face {
	f := face{runs: 1, length: len(a.input) / a.side}
	for range i / 2 {
		f.runs, f.length = f.runs*a.side, f.length/a.side
	}
	f.first, f.stride = i%2*(a.side-1)*f.length, a.side*f.length
	return f
}

// newOperator plans the halo exchange once. Faces go straight from the input.
func newOperator(ctx context.Context, grid *nbc.Comm, side int) (a *operator, err error) {
	a = &operator{side: side, input: make([]float64, side*side*side*side)}
	var halos, faces []nbc.View
	for i := range a.halos {
		f := a.face(i)
		a.halos[i] = make([]float64, f.runs*f.length)
		halos = append(halos, nbc.Contiguous(a.halos[i]))
		faces = append(faces, nbc.Strided(a.input[f.first:], f.runs, f.length, f.stride))
	}
	a.exchange, err = nbc.Prepare(ctx, grid, func(c *nbc.Comm) { nbc.IneighborAlltoallw(c, halos, faces) })
	return a, err
}

// apply sets dst to the operator times its input. The terms within the
// hypercube are added while the halos travel.
func (a *operator) apply(ctx context.Context, dst []float64) error {
	exchange := a.exchange.Start()
	for i, v := range a.input {
		dst[i] = diagonal * v
	}
	for d := range dimensions {
		f := a.face(2 * d)
		for run := range f.runs {
			for i := run*f.stride + f.length; i < (run+1)*f.stride; i++ {
				dst[i] -= a.input[i-f.length]
				dst[i-f.length] -= a.input[i]
			}
		}
	}
	if err := exchange.Wait(ctx); err != nil {
		return err
	}
	for i, halo := range a.halos {
		f := a.face(i)
		for j, v := range halo {
			dst[f.first+j/f.length*f.stride+j%f.length] -= v
		}
	}
	return nil
}
