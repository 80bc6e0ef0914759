//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/rondo-hpc/rondo/bench/results"
	"github.com/rondo-hpc/rondo/internal/workload/measure"
)

// A referee runs races.
type referee struct {
	workshop
	rondos []variant
	turns  int
	slice  time.Duration
}

func (ref referee) run(ctx context.Context, r race) (*results.Race, error) {
	result := &results.Race{
		Name: r.name, Title: r.title, Peers: r.peers, Goals: r.goals, Restless: map[string]float64{},
		Machine: fmt.Sprintf("%d CPUs of %s, %s", runtime.NumCPU(), cmp.Or(strings.TrimSpace(cpuid.CPU.BrandName), runtime.GOARCH), runtime.Version()),
	}
	for _, v := range ref.rondos {
		result.Rondos = append(result.Rondos, v.name)
	}
	for _, ranks := range r.ranks {
		if err := ref.heat(ctx, r, ranks, result); err != nil {
			return nil, fmt.Errorf("race %s, %d ranks: %w", r.name, ranks, cmp.Or(context.Cause(ctx), err))
		}
	}
	return result, nil
}

// heat starts every contender once, at one rank count, and times all cells.
func (ref referee) heat(ctx context.Context, r race, ranks int, result *results.Race) (err error) {
	launches, err := ref.launches(r, ranks)
	if err != nil {
		return err
	}
	field := make([]*contender, len(launches))
	defer func() {
		var stopping errgroup.Group
		for _, c := range field {
			if c != nil {
				stopping.Go(c.stop)
			}
		}
		err = cmp.Or(err, stopping.Wait())
	}()
	// One at a time: a library may calibrate itself as it starts.
	for i, l := range launches {
		if field[i], err = start(ctx, l); err != nil {
			return err
		}
	}
	for _, cell := range measure.Grid(r.like, r.ops, r.sizes) {
		nanos, err := ref.time(field, cell)
		if err != nil {
			return fmt.Errorf("%s: %w", cell, err)
		}
		result.Cells = append(result.Cells, results.Cell{Cell: cell, Ranks: ranks, Nanos: nanos})
	}
	if len(field) > 1 {
		for _, c := range field {
			result.Restless[c.name] = max(result.Restless[c.name], float64(c.restless)/float64(c.asleep))
		}
	}
	return nil
}

func (ref referee) launches(r race, ranks int) ([]launch, error) {
	var launches []launch
	for _, v := range ref.rondos {
		v.flags = slices.Concat(r.flags, v.flags)
		launches = append(launches, ref.rondo(v, ranks, r.tcp))
	}
	for _, name := range r.peers {
		if name == plainCall {
			launches = append(launches, ref.rondo(variant{name: name}, ranks, r.tcp))
			continue
		}
		l, err := ref.peer(name, ranks, r.tcp)
		if err != nil {
			return nil, err
		}
		launches = append(launches, l)
	}
	return launches, nil
}

// time returns each contender's nanoseconds per operation in each turn, once its results check out.
func (ref referee) time(field []*contender, cell measure.Cell) (map[string][]float64, error) {
	var timers []measure.Timer
	for _, c := range field {
		if err := c.prepare(cell); err != nil {
			return nil, err
		}
		timers = append(timers, c.time)
	}
	perWindow, err := measure.Interleave(timers, ref.turns, ref.slice)
	if err != nil {
		return nil, err
	}
	nanos := map[string][]float64{}
	for i, c := range field {
		if err := c.check(); err != nil {
			return nil, err
		}
		for _, t := range perWindow[i] {
			nanos[c.name] = append(nanos[c.name], t/float64(cell.Window))
		}
	}
	return nanos, nil
}
