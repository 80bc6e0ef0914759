package coll

import (
	"fmt"
	"strings"
	"unicode"
)

// Op is one of MPI's collective operations.
type Op uint8

// The operations. Each has MPI's meaning.
const (
	Barrier Op = iota
	Bcast
	Gather
	Gatherv
	Scatter
	Scatterv
	Allgather
	Allgatherv
	Alltoall
	Alltoallv
	Alltoallw
	Reduce
	Allreduce
	ReduceScatter
	ReduceScatterv
	Scan
	Exscan
	NeighborAllgather
	NeighborAllgatherv
	NeighborAlltoall
	NeighborAlltoallv
	NeighborAlltoallw

	// NumOps is the number of operations.
	NumOps
)

var opNames = [NumOps]string{
	"barrier", "bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv",
	"alltoall", "alltoallv", "alltoallw", "reduce", "allreduce", "reduce_scatter", "reduce_scatterv", "scan", "exscan",
	"neighbor_allgather", "neighbor_allgatherv", "neighbor_alltoall", "neighbor_alltoallv", "neighbor_alltoallw",
}

func (o Op) String() string {
	if o >= NumOps {
		return fmt.Sprintf("Op(%d)", uint8(o))
	}
	return opNames[o]
}

// ParseOp returns the operation with the given name, ignoring case, spaces, hyphens and underscores.
func ParseOp(name string) (Op, error) {
	i, err := pick("operation", name, opNames[:])
	return Op(i), err
}

// Rooted reports whether the operation has a root.
func (o Op) Rooted() bool { return o >= Bcast && o <= Scatterv || o == Reduce }

// Reduces reports whether the operation applies an operator.
func (o Op) Reduces() bool { return o >= Reduce && o <= Exscan }

// Neighborhood reports whether the operation runs over a topology's edges.
func (o Op) Neighborhood() bool { return o >= NeighborAllgather && o < NumOps }

// Varying reports whether each block has its own count: the v and w forms.
func (o Op) Varying() bool {
	const varying = 1<<Gatherv | 1<<Scatterv | 1<<Allgatherv | 1<<Alltoallv | 1<<Alltoallw | 1<<ReduceScatterv |
		1<<NeighborAllgatherv | 1<<NeighborAlltoallv | 1<<NeighborAlltoallw
	return uint32(varying)>>o&1 != 0
}

// pick returns the index of the name that a person meant by typed.
func pick(what, typed string, names []string) (int, error) {
	want := bare(typed)
	for i, name := range names {
		if bare(name) == want {
			return i, nil
		}
	}
	return 0, fmt.Errorf("unknown %s %.64q: choose from %s", what, strings.TrimSpace(typed), strings.Join(names, ", "))
}

// bare drops what does not tell names apart.
func bare(name string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return r == '-' || r == '_' || isBlank(r)
	}), ""))
}

// isBlank reports whether r is a space of any kind or a byte order mark.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }
