package workload

import "github.com/rondo-hpc/rondo/nbc"

// An operation says how to start a call and what its result must be.
// bench/mpi/driver.c has the same table for MPI.
type operation struct {
	src, dst    extent
	gives, gets who // whose input is read, and whose output is written
	from        func(p place, block int) origin
	start       func(a *args, root int) nbc.Request
}

// An extent is the number of blocks in a buffer.
type extent int

const (
	none extent = iota
	one
	each  // one for each rank
	sides // one for each neighbour in a ring
	same  // a source that is the destination
)

type who int

const (
	all who = iota
	root
	others
	firstHalf
	secondHalf // an odd rank out is in neither half
)

// An origin says that a block of a result is the sum of one block of the inputs of ranks lo to hi-1.
type origin struct{ lo, hi, block int }

func single(rank, block int) origin { return origin{rank, rank + 1, block} }

func fromRoot(p place, _ int) origin      { return single(p.root, 0) }
func scattered(p place, _ int) origin     { return single(p.root, p.rank) }
func gathered(_ place, j int) origin      { return single(j, 0) }
func transposed(p place, j int) origin    { return single(j, p.rank) }
func summed(p place, _ int) origin        { return origin{0, p.size, 0} }
func summedShare(p place, _ int) origin   { return origin{0, p.size, p.rank} }
func prefix(p place, _ int) origin        { return origin{0, p.rank + 1, 0} }
func strictPrefix(p place, _ int) origin  { return origin{0, p.rank, 0} }
func sideGathered(p place, j int) origin  { return single(p.sides()[j], 0) }
func sideExchanged(p place, j int) origin { return single(p.sides()[j], j) }
func fromPartner(p place, _ int) origin   { return single(p.partner(), 0) }

var operations = map[string]operation{
	"barrier": {none, none, all, all, nil,
		func(a *args, _ int) nbc.Request { return nbc.Ibarrier(a.c) }},
	"bcast": {same, one, root, others, fromRoot,
		func(a *args, root int) nbc.Request { return nbc.Ibcast(a.c, a.dst, root) }},
	"gather": {one, each, all, root, gathered,
		func(a *args, root int) nbc.Request { return nbc.Igather(a.c, a.dst, a.src, root) }},
	"gatherv": {one, each, all, root, gathered,
		func(a *args, root int) nbc.Request { return nbc.Igatherv(a.c, a.dsts, a.src, root) }},
	"scatter": {each, one, root, all, scattered,
		func(a *args, root int) nbc.Request { return nbc.Iscatter(a.c, a.dst, a.src, root) }},
	"scatterv": {each, one, root, all, scattered,
		func(a *args, root int) nbc.Request { return nbc.Iscatterv(a.c, a.dst, a.srcs, root) }},
	"allgather": {one, each, all, all, gathered,
		func(a *args, _ int) nbc.Request { return nbc.Iallgather(a.c, a.dst, a.src) }},
	"allgatherv": {one, each, all, all, gathered,
		func(a *args, _ int) nbc.Request { return nbc.Iallgatherv(a.c, a.dsts, a.src) }},
	"alltoall": {each, each, all, all, transposed,
		func(a *args, _ int) nbc.Request { return nbc.Ialltoall(a.c, a.dst, a.src) }},
	"alltoallv": {each, each, all, all, transposed,
		func(a *args, _ int) nbc.Request { return nbc.Ialltoallv(a.c, a.dsts, a.srcs) }},
	"alltoallw": {each, each, all, all, transposed,
		func(a *args, _ int) nbc.Request { return nbc.Ialltoallw(a.c, a.dstViews, a.srcViews) }},
	"reduce": {one, one, all, root, summed,
		func(a *args, root int) nbc.Request { return nbc.Ireduce(a.c, a.dst, a.src, nbc.Sum, root) }},
	"allreduce": {one, one, all, all, summed,
		func(a *args, _ int) nbc.Request { return nbc.Iallreduce(a.c, a.dst, a.src, nbc.Sum) }},
	"reduce_scatter": {each, one, all, all, summedShare,
		func(a *args, _ int) nbc.Request { return nbc.IreduceScatter(a.c, a.dst, a.src, nbc.Sum) }},
	"reduce_scatterv": {each, one, all, all, summedShare,
		func(a *args, _ int) nbc.Request { return nbc.IreduceScatterv(a.c, a.dst, a.src, a.counts, nbc.Sum) }},
	"scan": {one, one, all, all, prefix,
		func(a *args, _ int) nbc.Request { return nbc.Iscan(a.c, a.dst, a.src, nbc.Sum) }},
	"exscan": {one, one, all, all, strictPrefix,
		func(a *args, _ int) nbc.Request { return nbc.Iexscan(a.c, a.dst, a.src, nbc.Sum) }},
	"neighbor_allgather": {one, sides, all, all, sideGathered,
		func(a *args, _ int) nbc.Request { return nbc.IneighborAllgather(a.c, a.dst, a.src) }},
	"neighbor_allgatherv": {one, sides, all, all, sideGathered,
		func(a *args, _ int) nbc.Request { return nbc.IneighborAllgatherv(a.c, a.dsts, a.src) }},
	"neighbor_alltoall": {sides, sides, all, all, sideExchanged,
		func(a *args, _ int) nbc.Request { return nbc.IneighborAlltoall(a.c, a.dst, a.src) }},
	"neighbor_alltoallv": {sides, sides, all, all, sideExchanged,
		func(a *args, _ int) nbc.Request { return nbc.IneighborAlltoallv(a.c, a.dsts, a.srcs) }},
	"neighbor_alltoallw": {sides, sides, all, all, sideExchanged,
		func(a *args, _ int) nbc.Request { return nbc.IneighborAlltoallw(a.c, a.dstViews, a.srcViews) }},
	"isend": {one, one, firstHalf, secondHalf, fromPartner,
		func(a *args, _ int) nbc.Request { return a.pass(a.dst, a.src, firstHalf, secondHalf, dataTag) }},
}

const (
	dataTag = iota
	acknowledgeTag
)

// pass starts this rank's part in a message between partners.
func (a *args) pass(dst, src []float32, from, to who, tag int) nbc.Request {
	switch {
	case a.place.is(from):
		return nbc.Isend(a.c, src, a.place.partner(), tag)
	case a.place.is(to):
		return nbc.Irecv(a.c, dst, a.place.partner(), tag)
	}
	return nbc.Request{}
}
