// Package measure holds what the race, rondo bench and rondo tune agree on:
// how a measurement is named, paced and summarised.
package measure

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rondo-hpc/rondo/coll"
)

// Isend names the one workload that is not a collective.
const Isend = "isend"

// Elem is the size in bytes of the float32 that every workload moves.
const Elem = 4

// A Cell is one thing to time.
type Cell struct {
	Op        string `json:"op"`
	Bytes     int    `json:"bytes"`               // per block
	Window    int    `json:"window"`              // operations outstanding at once
	Fresh     bool   `json:"fresh,omitempty"`     // write the input before each operation, and read the output after
	Unaligned bool   `json:"unaligned,omitempty"` // buffers start off a cache line, and off each other
}

func (c Cell) String() string {
	if c.Bytes == 0 {
		return c.Op
	}
	return c.Op + " " + FormatSize(c.Bytes)
}

// Grid returns like at every operation and size. A barrier has no size, so it
// appears once.
func Grid(like Cell, ops []string, sizes []int) []Cell {
	var cells []Cell
	for _, like.Op = range ops {
		if like.Op == coll.Barrier.String() {
			like.Bytes = 0
			cells = append(cells, like)
			continue
		}
		for _, like.Bytes = range sizes {
			cells = append(cells, like)
		}
	}
	return cells
}

// Collectives returns the names of all collective operations.
func Collectives() []string {
	var names []string
	for op := range coll.NumOps {
		names = append(names, op.String())
	}
	return names
}

// ParseOps reads operation names, separated by commas or spaces, in any of
// their usual spellings: reduce_scatter, reduce-scatter, IreduceScatter.
// "all" stands for every collective.
func ParseOps(list string) ([]string, error) {
	fold := strings.NewReplacer("_", "", "-", "", "neighbour", "neighbor").Replace
	known := append(Collectives(), Isend)
	var ops []string
	for _, word := range strings.Fields(strings.ReplaceAll(list, ",", " ")) {
		typed := fold(strings.ToLower(word))
		i := slices.IndexFunc(known, func(op string) bool { return typed == fold(op) || typed == "i"+fold(op) })
		switch {
		case typed == "all":
			ops = append(ops, Collectives()...)
		case i < 0:
			return nil, fmt.Errorf("unknown operation %q: choose from all, %s", word, strings.Join(known, ", "))
		default:
			ops = append(ops, known[i])
		}
	}
	return distinct(ops), nil
}

func distinct[T comparable](list []T) []T {
	var kept []T
	for _, v := range list {
		if !slices.Contains(kept, v) {
			kept = append(kept, v)
		}
	}
	return kept
}
