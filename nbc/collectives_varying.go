package nbc

import (
	"reflect"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
)

// varying starts a collective in which each block has its own length.
func varying[T any](c *Comm, kind coll.Op, dst, src [][]T, counts []int, op Op, root int) Request {
	k := call{kind: kind, typ: reflect.TypeFor[T](), dsts: len(dst), srcs: len(src), op: op, root: root}
	n := c.node
	if n.enter(); !c.usable() {
		return c.refuse(c.unusable(callName(kind)))
	}
	operation := n.engine.NewOperation()
	n.layout.reset(counts)
	for _, blocks := range [...][][]T{dst, src} {
		for _, block := range blocks {
			operation.Add(memory.Bytes(block), 0, 0)
			n.layout.counts = append(n.layout.counts, uint64(len(block)))
		}
	}
	return c.startVarying(&k, operation)
}

// viewed starts a collective in which each block has its own type and layout.
func (c *Comm) viewed(kind coll.Op, dst, src []View) Request {
	k := call{kind: kind, typ: reflect.TypeFor[byte](), dsts: len(dst), srcs: len(src)}
	n := c.node
	if n.enter(); !c.usable() {
		return c.refuse(c.unusable(callName(kind)))
	}
	operation := n.engine.NewOperation()
	n.layout.reset(nil)
	for _, views := range [...][]View{dst, src} {
		for i := range views {
			v := &views[i]
			e, err := v.element()
			if err != nil {
				return c.refuse(c.invalid(callName(kind), k.blockError(len(n.layout.counts), err)))
			}
			operation.Add(v.buffer.Bytes, v.buffer.Block, v.buffer.Stride)
			n.layout.counts = append(n.layout.counts, uint64(v.buffer.Len()))
			n.layout.types = append(n.layout.types, e)
		}
	}
	return c.startVarying(&k, operation)
}

// Igatherv puts rank r's src in the root's dst[r], which must be as long.
func Igatherv[T any](c *Comm, dst [][]T, src []T, root int) Request {
	return varying(c, coll.Gatherv, atRoot(c, dst, root), [][]T{src}, nil, Op{}, root)
}

// Iscatterv puts the root's src[r] in rank r's dst, which must be as long.
func Iscatterv[T any](c *Comm, dst []T, src [][]T, root int) Request {
	return varying(c, coll.Scatterv, [][]T{dst}, atRoot(c, src, root), nil, Op{}, root)
}

// Iallgatherv puts rank r's src in every rank's dst[r], which must be as long.
func Iallgatherv[T any](c *Comm, dst [][]T, src []T) Request {
	return varying(c, coll.Allgatherv, dst, [][]T{src}, nil, Op{}, 0)
}

// Ialltoallv puts rank i's src[j] in rank j's dst[i], which must be as long. It is
// in place if every block of dst is the same slice as that of src.
func Ialltoallv[T any](c *Comm, dst, src [][]T) Request {
	return varying(c, coll.Alltoallv, dst, src, nil, Op{}, 0)
}

// Ialltoallw is [Ialltoallv] with a type and a layout for each block.
func Ialltoallw(c *Comm, dst, src []View) Request { return c.viewed(coll.Alltoallw, dst, src) }

// IreduceScatterv is [IreduceScatter] where block r of src has counts[r] elements.
// All ranks pass the same counts.
func IreduceScatterv[T any](c *Comm, dst, src []T, counts []int, op Op) Request {
	return varying(c, coll.ReduceScatterv, [][]T{dst}, [][]T{src}, counts, op, 0)
}

// IneighborAllgatherv is [IneighborAllgather] with a block of dst for each source.
func IneighborAllgatherv[T any](c *Comm, dst [][]T, src []T) Request {
	return varying(c, coll.NeighborAllgatherv, dst, [][]T{src}, nil, Op{}, 0)
}

// IneighborAlltoallv is [IneighborAlltoall] with a block of dst for each source,
// and one of src for each destination.
func IneighborAlltoallv[T any](c *Comm, dst, src [][]T) Request {
	return varying(c, coll.NeighborAlltoallv, dst, src, nil, Op{}, 0)
}

// IneighborAlltoallw is [IneighborAlltoallv] with a type and a layout for each
// block.
func IneighborAlltoallw(c *Comm, dst, src []View) Request {
	return c.viewed(coll.NeighborAlltoallw, dst, src)
}
