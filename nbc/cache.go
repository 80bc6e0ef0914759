package nbc

import (
	"reflect"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// call is what a collective's schedule is cached by. It has been checked if it is
// in the cache.
type call struct {
	dsts, srcs int // bytes; in the v and w forms, blocks
	root       int
	op         Op
	own        *schedule.Schedule // for Istart
	kind       coll.Op
	inPlace    bool
	typ        reflect.Type
}

// is compares field by field, which is several times quicker than ==.
func (k *call) is(dsts, srcs, root int, op Op, kind coll.Op, inPlace bool, typ reflect.Type) bool {
	return k.dsts == dsts && k.srcs == srcs && k.root == root && k.op == op && k.kind == kind && k.inPlace == inPlace &&
		memory.SameType(k.typ, typ)
}

// compiled is a cached schedule.
type compiled struct {
	call
	engine.Program
	schedule    *schedule.Schedule
	element     *element
	commutative bool
	header      schedule.Header // of the program's own schedule

	// shift is how far src starts after dst in a uniform call that is in place.
	shift int
	// layout is that of the last v or w call. Such calls share one entry, which is
	// compiled again when the layout changes, so they cannot flood the cache.
	layout layout
	moved  int // bytes in all its blocks
	bytes  int
}

// The bounds of each communicator's cache.
const (
	cacheEntries = 1024
	cacheBytes   = 16 << 20
)

type cache struct {
	recent [32]*compiled // saves hashing the whole key
	all    map[call]*compiled
	bytes  int

	probation probation // its entries may be among the recent, but are not in all
}

func (c *cache) slot(dsts, srcs, root int, kind coll.Op) **compiled {
	hash := uint32(dsts+srcs)*0x9e3779b1>>27 + uint32(root) + 7*uint32(kind)
	return &c.recent[hash%uint32(len(c.recent))]
}

func (c *cache) slotOf(k *call) **compiled { return c.slot(k.dsts, k.srcs, k.root, k.kind) }

func (c *cache) find(k *call) *compiled {
	slot := c.slotOf(k)
	if p := *slot; p != nil && p.is(k.dsts, k.srcs, k.root, k.op, k.kind, k.inPlace, k.typ) && p.own == k.own {
		return p
	}
	*slot = c.all[*k]
	return *slot
}

// admits reports whether a uniform call that is not cached deserves to be.
func (c *cache) admits(k *call) bool {
	return len(c.all) < unprovenEntries || c.probation.seenBefore(k)
}

// add evicts entries at random, which no pattern of calls defeats.
func (c *cache) add(p *compiled) {
	if c.all == nil {
		c.all = map[call]*compiled{}
	}
	p.bytes = p.schedule.EncodedLen()
	for len(c.all) >= cacheEntries || len(c.all) > 0 && c.bytes+p.bytes > cacheBytes {
		for _, victim := range c.all {
			c.remove(victim)
			break
		}
	}
	c.all[p.call], *c.slotOf(&p.call) = p, p
	c.bytes += p.bytes
}

func (c *cache) remove(p *compiled) {
	delete(c.all, p.call)
	*c.slotOf(&p.call) = nil
	c.bytes -= p.bytes
}

// resize accounts for an entry that has been compiled again.
func (c *cache) resize(p *compiled) {
	size := p.schedule.EncodedLen()
	c.bytes, p.bytes = c.bytes+size-p.bytes, size
	if c.bytes > cacheBytes {
		c.remove(p)
		c.add(p)
	}
}
