package nbc

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/rondo-hpc/rondo/nbc/internal/engine"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// Istart starts a collective of the program's own: this rank's schedule, on the
// buffers that it names. All ranks call it, in order with c's collectives, with
// schedules of the same name. s must not be built into while the request runs.
//
// op is for the reductions, and the same on all ranks. Unless it is the zero Op, every
// rank's views are [Contiguous] and of one type. A view that the schedule writes must
// overlap no other.
func Istart(c *Comm, s *schedule.Schedule, op Op, bufs ...View) Request {
	n := c.node
	if n.enter(); !c.usable() {
		return c.refuse(c.unusable("Istart"))
	}
	operation, bytes := n.engine.NewOperation(), 0
	for i := range bufs {
		operation.Add(bufs[i].buffer.Bytes, bufs[i].buffer.Block, bufs[i].buffer.Stride)
		bytes += bufs[i].buffer.Len()
	}
	program, err := c.findOwn(s, op, bufs, operation.Buffers())
	if err != nil {
		return c.refuse(c.invalid("Istart", err))
	}
	return c.launch(operation, program, bytes)
}

func (c *Comm) findOwn(s *schedule.Schedule, op Op, views []View, buffers []engine.Buffer) (*engine.Program, error) {
	reduced, err := c.checkViews(s, op != Op{} || s != nil && s.Reduces(), views, buffers)
	if err != nil {
		return nil, err
	}
	if c.plan != nil { // which must not see the program build something else in its place
		if s, err = schedule.Decode(s.Bytes()); err != nil {
			return nil, err
		}
	}
	k := call{own: s, op: op, typ: reduced}
	if p := c.cache.find(&k); p != nil && p.header == s.Header() {
		c.counters.CacheHits++
		p.Load(s) // the program may have built it again
		return &p.Program, nil
	} else if p != nil {
		c.cache.remove(p) // the program has built another schedule in its place
	}
	c.counters.CacheMisses++
	p := &compiled{call: k, header: s.Header(), schedule: s}
	p.Load(s)
	if op == Avg {
		return nil, errors.New("a schedule does not say which bytes Avg should divide: use Sum")
	}
	args := []string{strconv.Quote(p.header.Name), op.String()}
	if reduced != nil {
		e := elementOf(reduced)
		r, err := op.bind(reduced)
		if err != nil {
			return nil, err
		}
		if s.Reduces() && uint64(e.size) != p.header.Elem {
			return nil, fmt.Errorf("the schedule reduces elements of %d bytes, but %v has %d", p.header.Elem, reduced, e.size)
		}
		p.Reducer, args = r.reducer(e), append(args, e.name)
	}
	p.Description = newDescription("Istart", args...)
	c.cache.add(p)
	return &p.Program, nil
}

// checkViews returns the type that is reduced, or nil if there are no reductions.
func (c *Comm) checkViews(s *schedule.Schedule, reduces bool, views []View, buffers []engine.Buffer) (reduced reflect.Type, err error) {
	switch {
	case s == nil:
		return nil, errors.New("the schedule is nil")
	case s.Header().Rank != c.rank || s.Header().Size != c.size:
		return nil, fmt.Errorf("the schedule is for rank %d of %d, but this is rank %d of %d", s.Header().Rank, s.Header().Size, c.rank, c.size)
	case len(views) < s.Buffers():
		return nil, fmt.Errorf("the schedule needs %d buffers, but got %d", s.Buffers(), len(views))
	case s.ScratchLen() > math.MaxInt:
		return nil, fmt.Errorf("the schedule needs %d bytes of scratch", s.ScratchLen())
	}
	finder := &c.node.overlaps
	finder.reset()
	for i := range views {
		v := &views[i]
		if _, err := v.element(); err != nil {
			return nil, fmt.Errorf("buffer %d: %w", i, err)
		}
		if have := v.buffer.Len(); uint64(have) < s.BufferLen(i) {
			return nil, fmt.Errorf("buffer %d has %d bytes, but the schedule needs %d", i, have, s.BufferLen(i))
		}
		if reduces && v.elem != nil {
			if reduced = cmp.Or(reduced, v.elem.typ); v.elem.typ != reduced || v.buffer.Block != 0 {
				return nil, fmt.Errorf("with an operator, buffer %d must be a Contiguous view of %v like the rest", i, reduced)
			}
		}
		if s.BufferLen(i) > 0 {
			finder.add(buffers, i, s.Writes(i))
		}
	}
	if a, b, found := finder.find(buffers); found {
		return nil, fmt.Errorf("buffers %d and %d overlap, and the schedule writes one of them", a, b)
	}
	if reduces && reduced == nil {
		return nil, errors.New("an operator needs a view, even an empty one, to give its elements a type")
	}
	return reduced, nil
}
