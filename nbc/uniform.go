package nbc

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// startUniform is the path of every collective whose blocks have one length.
func (c *Comm) startUniform(dst, src []byte, typ reflect.Type, kind coll.Op, op Op, root int) Request {
	inPlace := memory.Overlap(dst, src)
	n := c.node
	if n.enter(); !c.plainlyUsable() && !c.usable() {
		return c.refuse(c.unusable(callName(kind)))
	}
	p := *c.cache.slot(len(dst), len(src), root, kind)
	if p != nil && p.is(len(dst), len(src), root, op, kind, inPlace, typ) {
		c.counters.CacheHits++
	} else {
		var err error
		if p, err = c.findUniform(call{dsts: len(dst), srcs: len(src), root: root, op: op, kind: kind, inPlace: inPlace, typ: typ}); err != nil {
			return c.refuse(c.invalid(callName(kind), err))
		}
	}
	if inPlace && shift(dst, src) != p.shift {
		return c.refuse(c.invalid(callName(kind), p.overlapError(shift(dst, src))))
	}
	operation := n.engine.NewOperation()
	operation.SetPair(dst, src)
	return c.launch(operation, &p.Program, len(dst)+len(src))
}

func (c *Comm) findUniform(k call) (*compiled, error) {
	if p := c.cache.find(&k); p != nil {
		c.counters.CacheHits++
		return p, nil
	}
	if p := c.cache.probation.release(&k); p != nil {
		c.counters.CacheHits++
		c.cache.add(p)
		return p, nil
	}
	if c.cache.admits(&k) {
		p := &compiled{call: k}
		if err := c.compileUniform(p); err != nil {
			return nil, err
		}
		c.cache.add(p)
		return p, nil
	}
	p := c.cache.probation.lend(&k)
	*c.cache.slotOf(&k) = p
	return p, c.compileUniform(p) // an error fails the job, so nothing finds p afterwards
}

// shift is how many bytes after dst src starts.
func shift(dst, src []byte) int { return int(memory.Address(src) - memory.Address(dst)) }

// launch starts a program on the buffers of op, or records it in a plan, and leaves
// the library.
func (c *Comm) launch(op *engine.Operation, program *engine.Program, bytes int) Request {
	if c.plan != nil {
		return c.record(op, program, bytes)
	}
	generation := op.Generation()
	c.node.engine.Start(op, c.group, program)
	return c.node.started(op, generation, bytes)
}

func (k *call) overlapError(shift int) error {
	return fmt.Errorf("dst and src overlap, with src starting %d bytes after dst; %s", shift, k.inPlaceHint())
}

func (k *call) inPlaceHint() string {
	how := "the same slice"
	switch k.kind {
	case coll.Gather, coll.Allgather:
		how = "this rank's own block of dst as src"
	case coll.Scatter, coll.ReduceScatter, coll.ReduceScatterv:
		how = "this rank's own block of src as dst"
	}
	return "to work in place, pass " + how
}

// compileUniform checks p's call and compiles it.
func (c *Comm) compileUniform(p *compiled) error {
	k := &p.call
	if err := c.checkCall(k); err != nil {
		return err
	}
	shape := c.shapeOf(k)
	size := int(k.typ.Size())
	dsts, srcs := k.dsts/max(size, 1), k.srcs/max(size, 1)
	dstBlocks, srcBlocks := c.blocks(k)
	if k.kind == coll.NeighborAllgather && srcs == 0 && !c.topology.sends() {
		srcBlocks = 0 // dst alone gives the count
	}
	if k.kind == coll.Exscan && dsts == 0 && c.rank == 0 {
		dstBlocks = 0 // it gets nothing
	}
	count := 0
	if srcBlocks > 0 {
		count = srcs / srcBlocks
	} else if dstBlocks > 0 {
		count = dsts / dstBlocks
	}
	switch {
	case srcs != count*srcBlocks:
		return fmt.Errorf("src has %d elements, which is not %d blocks of equal length", srcs, srcBlocks)
	case dsts != count*dstBlocks:
		return c.dstLengthError(k, dsts, srcs, dstBlocks, srcBlocks)
	case k.inPlace && k.kind.Neighborhood():
		return errors.New("dst and src overlap, and neighbourhood collectives do not work in place")
	}

	p.shift = cmp.Compare(dstBlocks, srcBlocks) * c.rank * count * size
	shape.Count = uint64(count)
	var amount []byte
	if !k.kind.Neighborhood() { // a rank without edges cannot know it; lengths are compared edge by edge
		amount = strconv.AppendInt(make([]byte, 0, 20), int64(count), 10)
	}
	return c.compile(p, shape, amount, k.dsts)
}

// dstLengthError says why dst cannot have that many elements. src is whole blocks.
func (c *Comm) dstLengthError(k *call, dsts, srcs, dstBlocks, srcBlocks int) error {
	if srcBlocks == 0 {
		return fmt.Errorf("dst has %d elements, which is not %d blocks of equal length", dsts, dstBlocks)
	}
	count := srcs / srcBlocks
	switch {
	case k.kind.Neighborhood():
		return fmt.Errorf("dst has %d elements, but with blocks of %d in src and %d sources it needs %d", dsts, count, dstBlocks, count*dstBlocks)
	case dstBlocks == srcBlocks:
		return fmt.Errorf("dst has %d elements, but src has %d", dsts, srcs)
	case k.inPlace:
		return fmt.Errorf("dst and src overlap, with %d and %d elements; %s", dsts, srcs, k.inPlaceHint())
	}
	return fmt.Errorf("dst has %d elements, but with %d in src and %d ranks it needs %d", dsts, srcs, c.size, count*dstBlocks)
}
