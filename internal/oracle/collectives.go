package oracle

import (
	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc"
)

// A starter makes a case's call on buffers that are ready.
type starter func(*nbc.Comm) nbc.Request

func (t *twin[T]) setUp() starter {
	var dst, src argument[T]
	switch t.Op {
	case coll.Bcast:
		dst = t.bcast()
	case coll.Gather, coll.Gatherv:
		dst, src = t.gather(t.rank == t.Root)
	case coll.Allgather, coll.Allgatherv:
		dst, src = t.gather(true)
	case coll.Scatter, coll.Scatterv:
		dst, src = t.scatter()
	case coll.Alltoall, coll.Alltoallv, coll.Alltoallw:
		dst, src = t.alltoall()
	case coll.Reduce:
		dst, src = t.reduceToRoot()
	case coll.Allreduce:
		dst, src = t.reduce(t.size)
	case coll.Scan:
		dst, src = t.reduce(t.rank + 1)
	case coll.Exscan:
		dst, src = t.reduce(t.rank)
	case coll.ReduceScatter, coll.ReduceScatterv:
		dst, src = t.reduceScatter()
	case coll.NeighborAllgather, coll.NeighborAllgatherv:
		dst, src = t.neighbor(false)
	case coll.NeighborAlltoall, coll.NeighborAlltoallv, coll.NeighborAlltoallw:
		dst, src = t.neighbor(true)
	}
	return func(c *nbc.Comm) nbc.Request { return t.start(c, dst, src) }
}

func (t *twin[T]) start(c *nbc.Comm, dst, src argument[T]) nbc.Request {
	// A call must not keep its lists, so they are wiped as soon as it returns.
	dsts, srcs, dstViews, srcViews := dst.list(), src.list(), dst.views(), src.views()
	var counts []int
	for _, block := range srcs {
		counts = append(counts, len(block))
	}
	defer func() { clear(dsts); clear(srcs); clear(dstViews); clear(srcViews); clear(counts) }()

	switch t.Op {
	case coll.Barrier:
		return nbc.Ibarrier(c)
	case coll.Bcast:
		return nbc.Ibcast(c, dst.flat, t.Root)
	case coll.Gather:
		return nbc.Igather(c, dst.flat, src.flat, t.Root)
	case coll.Gatherv:
		return nbc.Igatherv(c, dsts, src.flat, t.Root)
	case coll.Scatter:
		return nbc.Iscatter(c, dst.flat, src.flat, t.Root)
	case coll.Scatterv:
		return nbc.Iscatterv(c, dst.flat, srcs, t.Root)
	case coll.Allgather:
		return nbc.Iallgather(c, dst.flat, src.flat)
	case coll.Allgatherv:
		return nbc.Iallgatherv(c, dsts, src.flat)
	case coll.Alltoall:
		return nbc.Ialltoall(c, dst.flat, src.flat)
	case coll.Alltoallv:
		return nbc.Ialltoallv(c, dsts, srcs)
	case coll.Alltoallw:
		return nbc.Ialltoallw(c, dstViews, srcViews)
	case coll.Reduce:
		return nbc.Ireduce(c, dst.flat, src.flat, t.op, t.Root)
	case coll.Allreduce:
		return nbc.Iallreduce(c, dst.flat, src.flat, t.op)
	case coll.ReduceScatter:
		return nbc.IreduceScatter(c, dst.flat, src.flat, t.op)
	case coll.ReduceScatterv:
		return nbc.IreduceScatterv(c, dst.flat, src.flat, counts, t.op)
	case coll.Scan:
		return nbc.Iscan(c, dst.flat, src.flat, t.op)
	case coll.Exscan:
		return nbc.Iexscan(c, dst.flat, src.flat, t.op)
	case coll.NeighborAllgather:
		return nbc.IneighborAllgather(c, dst.flat, src.flat)
	case coll.NeighborAllgatherv:
		return nbc.IneighborAllgatherv(c, dsts, src.flat)
	case coll.NeighborAlltoall:
		return nbc.IneighborAlltoall(c, dst.flat, src.flat)
	case coll.NeighborAlltoallv:
		return nbc.IneighborAlltoallv(c, dsts, srcs)
	case coll.NeighborAlltoallw:
		return nbc.IneighborAlltoallw(c, dstViews, srcViews)
	}
	panic("oracle: no twin of " + t.Op.String())
}

// share is the length of the block that belongs to a rank.
func (t *twin[T]) share(rank int) int { return t.count(rank, 0) }

// own returns this rank's one-block argument, which in place is its block of whole.
func (t *twin[T]) own(name string, whole argument[T]) argument[T] {
	if t.inPlace() {
		return whole.only(t.rank)
	}
	return t.vector(name, t.share(t.rank))
}

func (t *twin[T]) bcast() argument[T] {
	buf, values := t.vector("buf", t.Count), t.data(t.Root, 0, t.Count)
	if t.rank == t.Root {
		buf.blocks[0].hold(values)
	}
	buf.blocks[0].expect(values)
	return buf
}

func (t *twin[T]) gather(receives bool) (dst, src argument[T]) {
	if receives {
		dst = t.argument("dst", t.size, t.share)
		src = t.own("src", dst)
		for from, block := range dst.blocks {
			block.expect(t.data(from, 0, block.count))
		}
	} else {
		dst, src = t.ignored("dst"), t.vector("src", t.share(t.rank))
	}
	src.blocks[0].hold(t.data(t.rank, 0, t.share(t.rank)))
	return dst, src
}

func (t *twin[T]) scatter() (dst, src argument[T]) {
	if t.rank == t.Root {
		src = t.source(t.size, t.share)
		dst = t.own("dst", src)
	} else {
		dst, src = t.vector("dst", t.share(t.rank)), t.ignored("src")
	}
	dst.blocks[0].expect(t.data(t.Root, t.rank, t.share(t.rank)))
	return dst, src
}

// source allocates n blocks that hold this rank's input.
func (t *twin[T]) source(n int, count func(block int) int) argument[T] {
	src := t.argument("src", n, count)
	for i, block := range src.blocks {
		block.hold(t.data(t.rank, i, block.count))
	}
	return src
}

func (t *twin[T]) alltoall() (dst, src argument[T]) {
	count := func(from, to int) int {
		if t.InPlace.has(from) || t.InPlace.has(to) { // one block then serves both ways
			from, to = min(from, to), max(from, to)
		}
		return t.count(from, to)
	}
	src = t.source(t.size, func(to int) int { return count(t.rank, to) })
	if dst = src; !t.inPlace() {
		dst = t.argument("dst", t.size, func(from int) int { return count(from, t.rank) })
	}
	for from, block := range dst.blocks {
		block.expect(t.data(from, t.rank, block.count))
	}
	return dst, src
}

// reduce expects the reduction of the first few ranks. Of none, as in rank 0's
// exscan, it expects dst to stay as it is.
func (t *twin[T]) reduce(ranks int) (dst, src argument[T]) {
	src = t.source(1, t.share)
	if dst = src; !t.inPlace() {
		dst = t.vector("dst", t.Count)
	}
	if ranks > 0 {
		dst.blocks[0].expect(t.reduced(ranks, 0, t.Count))
	}
	return dst, src
}

func (t *twin[T]) reduceToRoot() (dst, src argument[T]) {
	switch {
	case t.rank == t.Root:
		return t.reduce(t.size)
	case t.inPlace():
		return t.reduce(0)
	}
	return t.ignored("dst"), t.source(1, t.share)
}

func (t *twin[T]) reduceScatter() (dst, src argument[T]) {
	src = t.source(t.size, t.share)
	dst = t.own("dst", src)
	dst.blocks[0].expect(t.reduced(t.size, t.rank, t.share(t.rank)))
	return dst, src
}

// neighbor sends each destination a block of its own, or else all the same one.
func (t *twin[T]) neighbor(personal bool) (dst, src argument[T]) {
	sources, dests := t.Topology.neighbors(t.rank, t.size)
	if personal {
		src = t.source(len(dests), func(block int) int { return t.count(t.rank, block) })
	} else {
		src = t.source(1, func(int) int { return t.share(t.rank) }).only(0)
		for i := range sources {
			sources[i].block = 0
		}
	}
	dst = t.argument("dst", len(sources), func(i int) int { return t.count(sources[i].rank, sources[i].block) })
	for i, from := range sources {
		if from.rank != nbc.NoRank {
			dst.blocks[i].expect(t.data(from.rank, from.block, dst.blocks[i].count))
		}
	}
	return dst, src
}
