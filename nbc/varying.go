package nbc

import (
	"fmt"
	"slices"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// layout is what may change between v or w calls that are otherwise the same.
type layout struct {
	counts []uint64   // of each block, destinations first
	types  []*element // of each block in the w forms; nil for an empty one
	shares []uint64   // IreduceScatterv's counts
}

func (l *layout) reset(shares []int) {
	l.counts, l.types, l.shares = l.counts[:0], l.types[:0], l.shares[:0]
	for _, share := range shares {
		l.shares = append(l.shares, uint64(share))
	}
}

func (l *layout) equal(other *layout) bool {
	return slices.Equal(l.counts, other.counts) && slices.Equal(l.types, other.types) && slices.Equal(l.shares, other.shares)
}

// startVarying goes on with a v or w call whose buffers are in op, and whose layout
// is in the node.
func (c *Comm) startVarying(k *call, op *engine.Operation) Request {
	p, err := c.findVarying(k, op.Buffers())
	if err != nil {
		return c.refuse(c.invalid(callName(k.kind), err))
	}
	return c.launch(op, &p.Program, p.moved)
}

func (c *Comm) findVarying(k *call, buffers []engine.Buffer) (p *compiled, err error) {
	n := c.node
	if err := c.checkCall(k); err != nil {
		return nil, err
	}
	if dsts, srcs := c.blocks(k); k.dsts != dsts {
		return nil, fmt.Errorf("dst has %d blocks, but needs %d", k.dsts, dsts)
	} else if k.srcs != srcs {
		return nil, fmt.Errorf("src has %d blocks, but needs %d", k.srcs, srcs)
	}
	if err := c.checkOverlaps(k, buffers); err != nil {
		return nil, err
	}
	p = c.cache.find(k)
	if p != nil && p.layout.equal(&n.layout) {
		c.counters.CacheHits++
		return p, nil
	}
	if p != nil && p.Users == 0 {
		defer c.cache.resize(p)
		return p, c.compileVarying(p)
	}
	if p != nil {
		c.cache.remove(p)
	}
	p = &compiled{call: *k}
	if err := c.compileVarying(p); err != nil {
		return nil, err
	}
	c.cache.add(p)
	return p, nil
}

// checkOverlaps finds out whether a call is in place, and refuses any other overlap.
func (c *Comm) checkOverlaps(k *call, buffers []engine.Buffer) error {
	dst, src := buffers[:k.dsts], buffers[k.dsts:]
	if plainlyApart(dst, src) {
		return nil
	}
	same := func(a, b engine.Buffer) bool {
		return len(a.Bytes) == len(b.Bytes) && a.Block == b.Block && a.Stride == b.Stride &&
			(len(a.Bytes) == 0 || shift(a.Bytes, b.Bytes) == 0)
	}
	distinct := len(buffers)
	switch k.kind {
	case coll.ReduceScatterv:
		if k.inPlace = memory.Overlap(dst[0].Bytes, src[0].Bytes); k.inPlace {
			before := 0
			for _, share := range c.node.layout.shares[:min(c.rank, len(c.node.layout.shares))] {
				before += int(share) * int(k.typ.Size())
			}
			if by := shift(dst[0].Bytes, src[0].Bytes); by != -before {
				return k.overlapError(by)
			}
		}
		return nil
	case coll.Gatherv, coll.Allgatherv:
		if k.inPlace = len(dst) > 0 && same(dst[c.rank], src[0]); k.inPlace {
			distinct = len(dst)
		}
	case coll.Scatterv:
		k.inPlace = len(src) > 0 && same(dst[0], src[c.rank])
		if k.inPlace {
			distinct = 0 // nothing is written
		}
	case coll.Alltoallv, coll.Alltoallw:
		if k.inPlace = slices.EqualFunc(dst, src, same); k.inPlace {
			distinct = len(dst)
		}
	}
	finder := &c.node.overlaps
	finder.reset()
	for i := range distinct {
		if !k.kind.Neighborhood() || !c.topology.unused(k, i) {
			finder.add(buffers, i, i < len(dst))
		}
	}
	if a, b, found := finder.find(buffers); found {
		return fmt.Errorf("%s and %s overlap", k.blockName(a), k.blockName(b))
	}
	return nil
}

func (k *call) blockName(i int) string {
	name, single := "dst", k.kind == coll.Scatterv
	if i >= k.dsts {
		name, i, single = "src", i-k.dsts, k.kind == coll.Gatherv || k.kind == coll.Allgatherv || k.kind == coll.NeighborAllgatherv
	}
	if single {
		return name
	}
	return fmt.Sprintf("%s[%d]", name, i)
}

func (k *call) blockError(i int, err error) error { return fmt.Errorf("%s: %w", k.blockName(i), err) }

// compileVarying compiles p for the node's layout.
func (c *Comm) compileVarying(p *compiled) error {
	n := c.node
	p.layout, n.layout = n.layout, p.layout
	l, shape, size := &p.layout, c.shapeOf(&p.call), int(p.typ.Size())
	if err := c.checkOwnBlocks(p); err != nil {
		return err
	}
	shape.RecvCounts, shape.SendCounts = l.counts[:p.dsts], l.counts[p.dsts:]
	written := int(sum(shape.RecvCounts)) * size
	p.moved = int(sum(l.counts)) * size

	var amount []byte
	if p.kind == coll.ReduceScatterv {
		shape.RecvCounts = l.shares
	}
	if p.kind == coll.ReduceScatterv || p.kind == coll.Allgatherv {
		amount = appendCounts(make([]byte, 0, listRoom), shape.RecvCounts)
	}
	if size == 0 {
		shape.RecvCounts, shape.SendCounts = make([]uint64, len(shape.RecvCounts)), make([]uint64, len(shape.SendCounts))
	}
	if hasViews(p.kind) {
		p.addTypes()
	}
	return c.compile(p, shape, amount, written)
}

func sum(counts []uint64) (total uint64) {
	for _, count := range counts {
		total += count
	}
	return total
}

// checkOwnBlocks compares what a rank sends to itself with what it expects.
func (c *Comm) checkOwnBlocks(p *compiled) error {
	l := &p.layout
	compare := func(dst, src int) error {
		src += p.dsts
		if l.counts[dst] == l.counts[src] && (len(l.types) == 0 || l.types[dst].signatureOrZero() == l.types[src].signatureOrZero()) {
			return nil
		}
		word := func(i int) string {
			if len(l.types) == 0 || l.types[i] == nil {
				return fmt.Sprintf("%d elements", l.counts[i])
			}
			return describeElements(l.types[i].signature, int(l.counts[i]))
		}
		return fmt.Errorf("this rank sends itself %s in %s, but %s has %s", word(src), p.blockName(src), p.blockName(dst), word(dst))
	}
	switch {
	case p.kind == coll.ReduceScatterv:
		return c.checkShares(l)
	case p.kind.Neighborhood():
		for dst, src := range c.node.shape.Loops {
			if err := compare(dst, min(src, p.srcs-1)); err != nil {
				return err
			}
		}
	case p.dsts > 0 && p.srcs > 0:
		return compare(min(c.rank, p.dsts-1), min(c.rank, p.srcs-1))
	}
	return nil
}

func (c *Comm) checkShares(l *layout) error {
	dst, src := l.counts[0], l.counts[1]
	if len(l.shares) != c.size {
		return fmt.Errorf("there are %d counts for %d ranks", len(l.shares), c.size)
	}
	if i := slices.IndexFunc(l.shares, func(share uint64) bool { return share > src }); i >= 0 {
		return fmt.Errorf("counts[%d] is %d, and src has %d elements", i, int64(l.shares[i]), src)
	}
	if total := sum(l.shares); total != src {
		return fmt.Errorf("the counts add up to %d, but src has %d elements", total, src)
	}
	if l.shares[c.rank] != dst {
		return fmt.Errorf("counts[%d] is %d, but dst has %d elements", c.rank, l.shares[c.rank], dst)
	}
	return nil
}

// addTypes notes the type of each block, so that both ends of a transfer compare them.
func (p *compiled) addTypes() {
	p.Types = p.Types[:0]
	for _, e := range p.layout.types {
		p.Types = append(p.Types, uint16(e.signatureOrZero()))
	}
}

func (e *element) signatureOrZero() uint32 {
	if e == nil {
		return 0
	}
	return e.signature
}
