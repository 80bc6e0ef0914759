package nbc

import (
	"reflect"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
)

// uniform starts a collective in which all blocks have the same length.
func uniform[T any](c *Comm, kind coll.Op, dst, src []T, op Op, root int) Request {
	return c.startUniform(memory.Bytes(dst), memory.Bytes(src), reflect.TypeFor[T](), kind, op, root)
}

// atRoot drops an argument that only the root uses.
func atRoot[T any](c *Comm, arg []T, root int) []T {
	if c.rank != root {
		return nil
	}
	return arg
}

// Ibarrier finishes on each rank once all ranks have started it.
func Ibarrier(c *Comm) Request { return uniform[byte](c, coll.Barrier, nil, nil, Op{}, 0) }

// Ibcast copies the root's buf into every other rank's.
func Ibcast[T any](c *Comm, buf []T, root int) Request {
	return uniform(c, coll.Bcast, buf, nil, Op{}, root)
}

// Igather puts rank r's src in block r of the root's dst, which is Size() times
// as long.
func Igather[T any](c *Comm, dst, src []T, root int) Request {
	return uniform(c, coll.Gather, atRoot(c, dst, root), src, Op{}, root)
}

// Iscatter puts block r of the root's src in rank r's dst. src is Size() times as
// long as dst.
func Iscatter[T any](c *Comm, dst, src []T, root int) Request {
	return uniform(c, coll.Scatter, dst, atRoot(c, src, root), Op{}, root)
}

// Iallgather puts rank r's src in block r of every rank's dst, which is Size()
// times as long.
func Iallgather[T any](c *Comm, dst, src []T) Request {
	return uniform(c, coll.Allgather, dst, src, Op{}, 0)
}

// Ialltoall puts block j of rank i's src in block i of rank j's dst. Both hold
// Size() blocks of equal length.
func Ialltoall[T any](c *Comm, dst, src []T) Request {
	return uniform(c, coll.Alltoall, dst, src, Op{}, 0)
}

// Ireduce combines all ranks' src, element by element, into the root's dst.
func Ireduce[T any](c *Comm, dst, src []T, op Op, root int) Request {
	return uniform(c, coll.Reduce, atRoot(c, dst, root), src, op, root)
}

// Iallreduce combines all ranks' src, element by element, into every rank's dst.
func Iallreduce[T any](c *Comm, dst, src []T, op Op) Request {
	return uniform(c, coll.Allreduce, dst, src, op, 0)
}

// IreduceScatter combines block r of all ranks' src into rank r's dst. src is
// Size() times as long as dst.
func IreduceScatter[T any](c *Comm, dst, src []T, op Op) Request {
	return uniform(c, coll.ReduceScatter, dst, src, op, 0)
}

// Iscan combines the src of ranks 0 to r into rank r's dst.
func Iscan[T any](c *Comm, dst, src []T, op Op) Request {
	return uniform(c, coll.Scan, dst, src, op, 0)
}

// Iexscan combines the src of ranks 0 to r-1 into rank r's dst. Rank 0's dst stays
// untouched, and may be nil.
func Iexscan[T any](c *Comm, dst, src []T, op Op) Request {
	return uniform(c, coll.Exscan, dst, src, op, 0)
}

// IneighborAllgather sends src to every destination of c's topology, and puts what
// its i-th source sends in block i of dst. The block of [NoRank] stays untouched.
// See [Comm.Neighbors] for the order. A rank with no destinations may pass a nil src.
func IneighborAllgather[T any](c *Comm, dst, src []T) Request {
	return uniform(c, coll.NeighborAllgather, dst, src, Op{}, 0)
}

// IneighborAlltoall is [IneighborAllgather] with a block of src for each
// destination.
func IneighborAlltoall[T any](c *Comm, dst, src []T) Request {
	return uniform(c, coll.NeighborAlltoall, dst, src, Op{}, 0)
}
