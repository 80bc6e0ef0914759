package nbc

import (
	"errors"
	"fmt"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// startUniform is the path of every collective whose blocks have one length.
func (c *Comm) startUniform(k *call, dst, src []byte) Request {
	k.inPlace = memory.Overlap(dst, src)
	n := c.node
	if n.enter(); !c.usable() {
		return c.refuse(c.unusable(callName(k.kind)))
	}
	p := c.cache.find(k)
	if p != nil {
		c.counters.CacheHits++
	} else {
		var err error
		if p, err = c.compileUniform(*k); err != nil {
			return c.refuse(c.invalid(callName(k.kind), err))
		}
	}
	if k.inPlace && shift(dst, src) != p.shift {
		return c.refuse(c.invalid(callName(k.kind), k.overlapError(shift(dst, src))))
	}
	r := n.newRequest()
	r.op.Add(engine.Buffer{Bytes: dst})
	r.op.Add(engine.Buffer{Bytes: src})
	return c.launch(r, &p.Program, len(dst)+len(src))
}

// shift is how many bytes after dst src starts.
func shift(dst, src []byte) int { return int(memory.Address(src) - memory.Address(dst)) }

// launch starts a program on the buffers of r, or records it in a plan, and leaves
// the library.
func (c *Comm) launch(r Request, program *engine.Program, bytes int) Request {
	if c.plan != nil {
		return c.record(r.op, program, bytes)
	}
	c.node.engine.Start(r.op, c.group, program, nil)
	return r.started(bytes)
}

func (k *call) overlapError(shift int) error {
	how := "the same slice"
	switch k.kind {
	case coll.Gather, coll.Allgather:
		how = "this rank's own block of dst as src"
	case coll.Scatter, coll.ReduceScatter, coll.ReduceScatterv:
		how = "this rank's own block of src as dst"
	}
	return fmt.Errorf("dst and src overlap, with src starting %d bytes after dst; to work in place, pass %s", shift, how)
}

func (c *Comm) compileUniform(k call) (*compiled, error) {
	p := &compiled{call: k}
	shape, err := c.shapeOf(&k)
	if err != nil {
		return nil, err
	}
	dstBlocks, srcBlocks := c.blocks(&k)
	count := 0
	if srcBlocks > 0 {
		count = k.srcs / srcBlocks
	} else if dstBlocks > 0 {
		count = k.dsts / dstBlocks
	}
	switch {
	case k.srcs != count*srcBlocks:
		return nil, fmt.Errorf("src has %d elements, which is not %d blocks of equal length", k.srcs, srcBlocks)
	case k.dsts != count*dstBlocks && srcBlocks == 0:
		return nil, fmt.Errorf("dst has %d elements, which is not %d blocks of equal length", k.dsts, dstBlocks)
	case k.dsts != count*dstBlocks:
		return nil, fmt.Errorf("dst has %d elements, but with %d in src and %d ranks it needs %d", k.dsts, k.srcs, c.size, count*dstBlocks)
	case k.inPlace && k.kind.Neighborhood():
		return nil, errors.New("dst and src overlap, and neighbourhood collectives do not work in place")
	}

	size := int(k.typ.Size())
	if dstBlocks > srcBlocks {
		p.shift = c.rank * count * size
	} else if dstBlocks < srcBlocks {
		p.shift = -c.rank * count * size
	}
	if size > 0 {
		shape.Count = uint64(count)
	}
	amount := fmt.Sprintf("%d × ", count)
	if k.kind.Neighborhood() {
		amount = "" // a rank without edges cannot know it; lengths are compared edge by edge
	}
	if err := c.compile(p, &shape, amount, 0, k.dsts*size); err != nil {
		return nil, err
	}
	c.cache.add(p)
	return p, nil
}
