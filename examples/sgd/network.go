package main

import (
	"math"
	"math/rand/v2"
)

// A layer is fully connected. Its weights have a row for each output, which
// ends with that output's bias.
type layer struct {
	in, out           int
	linear            bool // otherwise tanh follows
	weights, gradient []float32
}

// A batch has a row for each sample.
type batch [][]float32

func newNetwork(rng *rand.Rand, widths ...int) []*layer {
	var layers []*layer
	for i, out := range widths[1:] {
		in := widths[i]
		l := &layer{in: in, out: out, linear: i == len(widths)-2}
		l.weights, l.gradient = make([]float32, out*(in+1)), make([]float32, out*(in+1))
		for j := range l.weights {
			l.weights[j] = float32(rng.NormFloat64() / math.Sqrt(float64(in)))
		}
		layers = append(layers, l)
	}
	return layers
}

func (l *layer) row(of []float32, output int) []float32 { return of[output*(l.in+1):][:l.in+1] }

func (l *layer) forward(inputs batch) (outputs batch) {
	for _, x := range inputs {
		y := make([]float32, l.out)
		for o := range y {
			w := l.row(l.weights, o)
			y[o] = w[l.in]
			for i := range x {
				y[o] += w[i] * x[i]
			}
			if !l.linear {
				y[o] = float32(math.Tanh(float64(y[o])))
			}
		}
		outputs = append(outputs, y)
	}
	return outputs
}

// backward takes the loss's derivative by the outputs, sets l.gradient, and
// returns the derivative by the inputs.
func (l *layer) backward(inputs, outputs, byOutput batch) (byInput batch) {
	clear(l.gradient)
	for sample, x := range inputs {
		dx := make([]float32, l.in)
		for o, dy := range byOutput[sample] {
			if y := outputs[sample][o]; !l.linear {
				dy *= 1 - y*y
			}
			w, g := l.row(l.weights, o), l.row(l.gradient, o)
			g[l.in] += dy
			for i := range x {
				g[i] += dy * x[i]
				dx[i] += dy * w[i]
			}
		}
		byInput = append(byInput, dx)
	}
	return byInput
}

// squaredError returns the mean loss of a batch, and its derivative.
func squaredError(outputs, targets batch) (loss float32, byOutput batch) {
	n := float32(len(outputs))
	for sample, y := range outputs {
		dy := make([]float32, len(y))
		for o := range y {
			miss := y[o] - targets[sample][o]
			loss += miss * miss / 2 / n
			dy[o] = miss / n
		}
		byOutput = append(byOutput, dy)
	}
	return loss, byOutput
}
