// Package prove compiles a collective for every rank of a job and proves the schedules against the operation's
// definition, which it states without reference to any algorithm.
package prove

import (
	"errors"
	"fmt"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
	"github.com/rondo-hpc/rondo/nbc/schedule/cost"
)

// MaxSteps is the most steps that Compile makes for one job.
const MaxSteps = 1 << 23

// ErrTooLarge is the error of a job that has more than MaxSteps steps, or would take as long to compile.
var ErrTooLarge = errors.New("job is too large to compile")

// A Call is one collective as the whole job makes it. Fields that [coll.Shape] has too mean the same.
type Call struct {
	Op          coll.Op
	Size, Root  int
	Elem, Count uint64
	Commutative bool
	Hosts       []int
	Fabric      coll.Fabric
	Crowded     bool

	// InPlace says which ranks work in place, where the operation lets them. Nil means none.
	InPlace func(rank int) bool
	// Counts gives the v and w forms the elements that one rank sends another; Counts(r, r) serves where rank r has
	// only one block. Nil means a mixture of 0, Count and twice Count.
	Counts func(from, to int) uint64
	// Topology gives the neighbourhood operations their edges. Nil means a ring.
	Topology Topology
}

// Everywhere is the InPlace of a job whose ranks all work in place.
func Everywhere(int) bool { return true }

// Validate reports what makes c impossible.
func (c *Call) Validate() error {
	switch {
	case c.Op >= coll.NumOps:
		return fmt.Errorf("%v is not an operation", c.Op)
	case c.Size < 1 || c.Size > schedule.MaxRanks:
		return fmt.Errorf("a job has 1 to %d ranks, not %d", schedule.MaxRanks, c.Size)
	case c.Root < 0 || c.Root >= c.Size:
		return fmt.Errorf("root %d is not one of %d ranks", c.Root, c.Size)
	case c.Elem == 0:
		return errors.New("an element has at least 1 byte")
	case c.Count > maxBytes/c.Elem || c.Elem > maxBytes:
		return fmt.Errorf("%d elements of %d bytes are more than the limit of %d bytes", c.Count, c.Elem, uint64(maxBytes))
	case c.Hosts != nil && len(c.Hosts) != c.Size:
		return fmt.Errorf("%d ranks need %[1]d hosts, not %d", c.Size, len(c.Hosts))
	case c.Topology != nil && c.Topology.Size() != c.Size:
		return fmt.Errorf("the topology has %d ranks, not %d", c.Topology.Size(), c.Size)
	}
	return nil
}

// maxBytes keeps every offset in a job of the most ranks within a schedule's range.
const maxBytes = 1 << 40

// count returns the elements that one rank sends another.
func (c *Call) count(from, to int) uint64 {
	switch c.Op {
	case coll.Gatherv, coll.Allgatherv, coll.NeighborAllgatherv:
		to = from
	case coll.Scatterv, coll.ReduceScatterv:
		from = to
	}
	switch {
	case !c.Op.Varying() || from == coll.NoRank || to == coll.NoRank:
		return c.Count
	case c.Counts != nil:
		return c.Counts(from, to)
	}
	return c.Count * uint64((from+to+1)%3)
}

func (c *Call) inPlace(rank int) bool {
	if c.InPlace == nil || c.Op == coll.Bcast || c.Op.Neighborhood() || c.Op.Rooted() && rank != c.Root {
		return false
	}
	return c.InPlace(rank)
}

func (c *Call) topology() Topology {
	if c.Topology == nil {
		return Grid{Dims: []int{c.Size}, Periodic: true}
	}
	return c.Topology
}

// Shape returns the call as one rank sees it.
func (c *Call) Shape(rank int) *coll.Shape {
	s := &coll.Shape{
		Op: c.Op, Rank: rank, Size: c.Size, Root: c.Root, Elem: c.Elem, Count: c.Count,
		InPlace: c.inPlace(rank), Commutative: c.Commutative, Hosts: c.Hosts, Fabric: c.Fabric, Crowded: c.Crowded,
	}
	if c.Op.Neighborhood() {
		s.Sources, s.Dests = c.topology().Neighbors(rank)
		_, s.Cartesian = c.topology().(Grid)
	}
	if c.Op.Varying() {
		dst, src := c.arguments(rank)
		s.Count, s.RecvCounts, s.SendCounts = 0, dst.counts, src.counts
		if c.Op == coll.ReduceScatterv {
			s.RecvCounts, s.SendCounts = src.counts, nil
		}
	}
	return s
}

// Compile returns every rank's schedule.
func (c *Call) Compile(a *coll.Algorithm) ([]*schedule.Schedule, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if err := a.Unsupported(c.Shape(0)); err != nil {
		return nil, err
	}
	var b schedule.Builder
	job := make([]*schedule.Schedule, c.Size)
	work := 0
	for rank := range job {
		s := c.Shape(rank)
		a.Compile(&b, s)
		var err error
		if job[rank], err = b.Build(); err != nil {
			return nil, fmt.Errorf("%v on rank %d: %w", a, rank, err)
		}
		looked := len(s.RecvCounts)
		if a.HostAware() {
			looked = c.Size
		}
		if work += max(steps(job[rank]), looked/4); work > MaxSteps {
			return nil, fmt.Errorf("%w: %v on %d ranks passes the limit of %d steps", ErrTooLarge, a, c.Size, MaxSteps)
		}
	}
	return job, nil
}

func steps(s *schedule.Schedule) (n int) {
	for step := s.First(); step.Kind() != schedule.End; step = step.Next() {
		if step.Kind() != schedule.EndRound {
			n++
		}
	}
	return n
}

// Prove compiles the call with a and checks the job against [Call.Spec].
func (c *Call) Prove(a *coll.Algorithm) error {
	if err := c.Provable(); err != nil {
		return err
	}
	job, err := c.Compile(a)
	if err != nil {
		return err
	}
	return check.Job(job, c.Spec())
}

// MaxAllToAllRanks is the most ranks for which an operation is proved if its definition relates every pair of them.
const MaxAllToAllRanks = 2048

// Provable reports why [Call.Spec] would be too large to check, if it would.
func (c *Call) Provable() error {
	if c.Size <= MaxAllToAllRanks || c.Op.Rooted() || c.Op.Neighborhood() || c.Op == coll.Allreduce {
		return nil
	}
	return fmt.Errorf("%v is proved for at most %d ranks, not %d, as its definition grows with their square", c.Op, MaxAllToAllRanks, c.Size)
}

// Machine returns the simulated machine with the call's hosts and fabric, and the parameters that selection assumes.
func (c *Call) Machine() cost.Machine {
	return cost.Machine{Network: cost.LogGP(c.Fabric.LogGP()), Hosts: c.Hosts, Local: cost.LogGP(coll.SharedMemory.LogGP())}
}
