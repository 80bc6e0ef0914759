// Package coll compiles collective operations into schedules.
//
// An [Algorithm] is a pure function from one rank's [Shape] to that rank's schedule, and a [Selector] picks one from
// facts that all ranks share. Algorithms are composed from a few patterns (trees, rings, circulant graphs, doubling),
// each written once over a group of ranks and a layout of blocks. docs/algorithms.md describes them all.
package coll

import (
	"fmt"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// An Algorithm is one way to carry out an operation.
type Algorithm struct {
	Op   Op
	Name string

	title    string // the name of its schedules
	compile  compiler
	estimate estimator
	traits   trait
}

// A compiler emits one rank's steps. The group is the whole job, passed by value to keep it off the heap.
type compiler func(g group, s *Shape)

type trait uint8

const (
	reorders    trait = 1 << iota // applies the operator out of rank order
	hostAware                     // needs to know the hosts
	holdsBlocks                   // keeps all blocks in scratch, twice
)

// String returns the operation and the name, as in "allreduce/ring".
func (a *Algorithm) String() string { return a.title }

// HostAware reports whether a needs Shape.Hosts. Such an algorithm looks at every rank to compile one.
func (a *Algorithm) HostAware() bool { return a.traits&hostAware != 0 }

// Supports reports whether a can compile s. All ranks get the same answer.
func (a *Algorithm) Supports(s *Shape) bool { return a.lacks(s) == "" }

// Unsupported returns why a cannot compile s, or nil if it can.
func (a *Algorithm) Unsupported(s *Shape) error {
	if need := a.lacks(s); need != "" {
		return fmt.Errorf("%v needs %s", a, need)
	}
	return nil
}

func (a *Algorithm) lacks(s *Shape) string {
	switch {
	case s.Op != a.Op:
		return "a call of its own operation"
	case a.traits&reorders != 0 && !s.Commutative:
		return "a commutative operator"
	case a.traits&hostAware != 0 && s.Hosts == nil:
		return "the ranks' hosts"
	case a.traits&holdsBlocks != 0 && s.Bytes() > ScratchLimit/2/uint64(s.Size):
		return "blocks that total at most 1 MiB"
	}
	return ""
}

// Compile resets b and emits the steps of s.Rank, for a shape that a supports. Only host-aware algorithms allocate.
func (a *Algorithm) Compile(b *schedule.Builder, s *Shape) {
	elem := max(s.Elem, 1)
	b.Reset(schedule.Header{Name: a.title, Rank: s.Rank, Size: s.Size, Elem: elem})
	a.compile(group{b: b, me: s.Rank, size: s.Size, elem: elem, commutative: s.Commutative}, s)
}
