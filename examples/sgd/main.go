// Sgd trains a small neural network with data-parallel gradient descent. Each
// layer's gradient is a bucket, averaged in place while the backward pass goes
// on through the layers before it.
//
//	rondo run -n 4 ./examples/sgd
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/rondo-hpc/rondo/nbc"
)

const (
	features     = 8
	steps        = 300
	learningRate = 0.1
)

func main() {
	if flag.Parse(); flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q", flag.Arg(0))
	}
	if err := nbc.Main(context.Background(), run); err != nil {
		log.Fatal(err)
	}
}

// step takes one step on this rank's samples, and returns the loss over all ranks'.
func step(ctx context.Context, c *nbc.Comm, network []*layer, inputs, targets batch) (float32, error) {
	activations := []batch{inputs}
	for i, l := range network {
		activations = append(activations, l.forward(activations[i]))
	}
	loss, derivative := squaredError(activations[len(network)], targets)
	meanLoss := []float32{loss}
	lossRequest := nbc.Iallreduce(c, meanLoss, meanLoss, nbc.Avg)

	buckets := make([]nbc.Request, len(network))
	for i, l := range slices.Backward(network) {
		derivative = l.backward(activations[i], activations[i+1], derivative)
		buckets[i] = nbc.Iallreduce(c, l.gradient, l.gradient, nbc.Avg)
	}
	for i, err := range nbc.Completed(ctx, buckets) {
		if err != nil {
			return 0, err
		}
		for j, g := range network[i].gradient {
			network[i].weights[j] -= learningRate * g
		}
	}
	err := lossRequest.Wait(ctx)
	return meanLoss[0], err
}

// train returns the network and each step's loss. The ranks' samples together
// are the batch that a single rank would draw if it took them all.
func train(ctx context.Context, c *nbc.Comm, samplesPerRank int) ([]*layer, []float32, error) {
	network := newNetwork(rand.New(rand.NewPCG(0, uint64(c.Rank()))), features, 32, 32, 2)
	for _, l := range network { // all replicas start as rank 0's
		if err := nbc.Ibcast(c, l.weights, 0).Wait(ctx); err != nil {
			return nil, nil, err
		}
	}
	losses := make([]float32, steps)
	for s := range losses {
		inputs, targets := samples(s, c.Rank()*samplesPerRank, samplesPerRank)
		var err error
		if losses[s], err = step(ctx, c, network, inputs, targets); err != nil {
			return nil, nil, err
		}
	}
	return network, losses, nil
}

// samples returns a part of a step's batch, from the function to be learnt.
func samples(step, first, count int) (inputs, targets batch) {
	for i := range count {
		rng := rand.New(rand.NewPCG(uint64(step), uint64(first+i)))
		x := make([]float32, features)
		for j := range x {
			x[j] = 2*rng.Float32() - 1
		}
		inputs = append(inputs, x)
		targets = append(targets, []float32{x[0] - 2*x[1] + x[2]*x[3]/4, max(x[4], x[5]) + x[6] + x[7]})
	}
	return inputs, targets
}

func run(ctx context.Context, c *nbc.Comm) error {
	network, losses, err := train(ctx, c, 16)
	if err != nil {
		return err
	}
	// A reduction gives every rank the same bits, so the replicas never drift.
	for _, l := range network {
		reference := slices.Clone(l.weights)
		if err := nbc.Ibcast(c, reference, 0).Wait(ctx); err != nil {
			return err
		}
		if !slices.Equal(reference, l.weights) {
			return errors.New("the weights differ from rank 0's")
		}
	}
	first, last := losses[0], losses[steps-1]
	if last > first/10 {
		return fmt.Errorf("the loss only went from %.3f to %.3f", first, last)
	}
	if c.Rank() == 0 {
		fmt.Printf("trained on %d ranks: the loss fell from %.3f to %.3f, and the replicas are identical\n", c.Size(), first, last)
	}
	return nil
}
