package coll

import "fmt"

// Fabric is the kind of link between ranks.
type Fabric uint8

// The fabrics.
const (
	SharedMemory Fabric = iota
	Ethernet
	InfiniBand
)

var fabricNames = [...]string{"shm", "ethernet", "infiniband"}

func (f Fabric) String() string {
	if int(f) >= len(fabricNames) {
		return fmt.Sprintf("Fabric(%d)", uint8(f))
	}
	return fabricNames[f]
}

// ParseFabric returns the fabric with the given name, ignoring case.
func ParseFabric(name string) (Fabric, error) {
	i, err := pick("fabric", name, fabricNames[:])
	return Fabric(i), err
}

// NoRank stands for the missing neighbour at the edge of a grid.
const NoRank = -1

// Shape is everything about one rank's call that its schedule depends on.
//
// Buffers are numbered destinations first, then sources. An argument that is a list of blocks, as in the v and w
// forms, takes one buffer per block, and none where only the root uses it and this rank is not the root. Any other
// argument takes one buffer. Bcast has one buffer and barrier none.
type Shape struct {
	Op               Op
	Rank, Size, Root int

	// Elem is the bytes per element, and 1 for the w forms.
	Elem uint64
	// Count is the elements per block, or of the whole vector for bcast, reduce, allreduce and the scans.
	Count uint64
	// SendCounts and RecvCounts replace Count in the v and w forms: they hold the elements in each source and each
	// destination buffer. For ReduceScatterv, RecvCounts holds every rank's share.
	SendCounts, RecvCounts []uint64

	// InPlace makes the schedule touch only the buffer that contains the other: the source of scatters and
	// reduce-scatters, otherwise the destination. It changes neither the messages nor the result's bits, so each
	// rank may choose for itself. Gathers and scatters heed it only at the root.
	InPlace bool
	// Commutative says that the operator need not be applied in rank order.
	Commutative bool

	// Hosts labels each rank's host. Nil means that the ranks are equally far apart.
	Hosts []int
	// Fabric is the slowest link in the job.
	Fabric Fabric
	// Crowded says that some host has more ranks than CPUs, so that waiting costs context switches.
	Crowded bool

	// Sources and Dests list the neighbours, with NoRank for a missing one.
	Sources, Dests []int
	// Cartesian says that both lists hold the lower and then the upper neighbour of each dimension.
	Cartesian bool
}

// Bytes returns the size by which algorithms are selected: the bytes that Count stands for, or the mean block where
// all ranks know all counts. It is 0 for the other v and w forms, whose counts no two ranks need share.
func (s *Shape) Bytes() uint64 {
	switch {
	case s.Op == Allgatherv || s.Op == ReduceScatterv:
		var total uint64
		for _, count := range s.RecvCounts {
			total += count
		}
		return total * s.Elem / uint64(s.Size)
	case s.Op == Barrier || s.Op.Varying():
		return 0
	}
	return s.Count * s.Elem
}
