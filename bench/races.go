//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rondo-hpc/rondo/bench/results"
	"github.com/rondo-hpc/rondo/internal/workload/measure"
)

// A race is a set of cells, who runs them, and what Rondo should reach.
type race struct {
	name, title string
	ranks       []int
	ops         []string
	sizes       []int
	like        measure.Cell
	tcp         bool
	flags       []string // for Rondo's driver
	peers       []string
	goals       []results.Goal
}

// plainCall is the peer that is Rondo itself, without the race's driver flags.
const plainCall = "plain"

func races() []race {
	var (
		two      = []int{2}
		gridOps  = []string{"barrier", "bcast", "alltoall", "allreduce", "allgather"}
		grid     = []int{8, 256, 4 << 10, 64 << 10, 1 << 20, 16 << 20}
		three    = []int{8, 4 << 10, 1 << 20}
		one      = measure.Cell{Window: 1}
		window   = measure.Cell{Window: 64}
		openMPI  = []string{"libnbc", "ucx", "ucc"}
		everyone = []string{"libnbc", "ucx", "ucc", "mpich", "intel"}
	)
	goal := func(mean, worst float64) []results.Goal { return []results.Goal{{Mean: mean, Worst: worst}} }
	return []race{
		{name: "static", title: "Static grid", ranks: two, ops: gridOps, sizes: grid, like: one, peers: everyone,
			goals: append(goal(2, 1), results.Goal{Peer: "libnbc", Mean: 4, Worst: 1.3})},
		{name: "make", title: "Static grid, Make buffers", ranks: two, ops: gridOps, sizes: grid, like: one, peers: everyone,
			flags: []string{"-make"}, goals: goal(2.5, 1)},
		{name: "fresh", title: "Fresh grid", ranks: two, ops: gridOps, sizes: grid, peers: everyone,
			like: measure.Cell{Window: 1, Fresh: true}, goals: goal(1.7, 0.9)},
		{name: "offgrid", title: "Odd sizes, unaligned", ranks: two, ops: gridOps[1:], sizes: []int{24, 1000, 12_340, 300_000, 5_000_000},
			like: measure.Cell{Window: 1, Unaligned: true}, peers: everyone, goals: goal(1.8, 0.9)},
		{name: "crowded", title: "3, 4, 8 processes (Open MPI)", ranks: []int{3, 4, 8}, ops: gridOps, sizes: grid[:5], like: one, peers: openMPI,
			goals: goal(2, 1)},
		{name: "goroutines", title: "8 goroutine ranks (Open MPI)", ranks: []int{8}, ops: gridOps, sizes: grid[:5], like: one, peers: openMPI,
			flags: []string{"-goroutines"}, goals: goal(3, 1)},
		{name: "isend", title: "Isend rate (Open MPI)", ranks: two, ops: []string{measure.Isend}, sizes: grid[:1], like: window, peers: openMPI,
			goals: goal(2, 0)},
		{name: "outstanding", title: "64 Iallreduce outstanding", ranks: two, ops: []string{"allreduce"}, sizes: grid[:2], like: window, peers: everyone,
			goals: goal(2, 0)},
		{name: "operations", title: "All 22 operations", ranks: []int{2, 4}, ops: measure.Collectives(), sizes: three, like: one, peers: openMPI[:1],
			goals: []results.Goal{{Mean: 1.5, Worst: 1, EachOp: true}}},
		{name: "tcp", title: "Static grid, loopback TCP", ranks: two, ops: gridOps, sizes: grid, like: one, peers: everyone[:4],
			tcp: true, goals: goal(1.2, 0)},
		{name: "plan", title: "Plan against the plain call", ranks: two, ops: measure.Collectives(), sizes: three, like: one, peers: []string{plainCall},
			flags: []string{"-plan"}, goals: goal(0, 1)},
	}
}

// findRaces looks races up by name. "all" is every race, and no name is the first.
func findRaces(names []string) ([]race, error) {
	all := races()
	if len(names) == 0 {
		return all[:1], nil
	}
	var found []race
	for _, name := range names {
		i := slices.IndexFunc(all, func(r race) bool { return strings.EqualFold(r.name, name) })
		switch {
		case strings.EqualFold(name, "all"):
			found = append(found, all...)
		case i < 0:
			return nil, fmt.Errorf("unknown race %q: choose all, or from\n%s", name, raceList())
		default:
			found = append(found, all[i])
		}
	}
	return found, nil
}

func raceList() string {
	var list strings.Builder
	for _, r := range races() {
		fmt.Fprintf(&list, "  %-12s %s\n", r.name, r.title)
	}
	return list.String()
}
