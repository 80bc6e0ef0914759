package nbc

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// callNames turns coll's "reduce_scatter" into "IreduceScatter".
var callNames = func() (names [coll.NumOps]string) {
	for kind := range names {
		first, second, _ := strings.Cut(coll.Op(kind).String(), "_")
		if names[kind] = "I" + first; second != "" {
			names[kind] += strings.ToUpper(second[:1]) + second[1:]
		}
	}
	return names
}()

func callName(kind coll.Op) string { return callNames[kind] }

// checkCall checks what every call has.
func (c *Comm) checkCall(k *call) error {
	if uint(k.root) >= uint(c.size) {
		return fmt.Errorf("root %d is not from 0 to %d", k.root, c.size-1)
	}
	if k.kind.Neighborhood() && c.topology == nil {
		return errors.New("the communicator has no neighbours: make one with Cart or Graph")
	}
	return nil
}

// shapeOf returns a call's shape but for the counts. It is valid until the next call.
func (c *Comm) shapeOf(k *call) *coll.Shape {
	s := &c.node.shape
	*s = coll.Shape{
		Op: k.kind, Rank: c.rank, Size: c.size, Root: k.root, Elem: uint64(max(k.typ.Size(), 1)), InPlace: k.inPlace,
		Hosts: c.hosts, Fabric: c.node.fabric, Crowded: c.node.crowded,
	}
	if t := c.topology; k.kind.Neighborhood() {
		s.Sources, s.Dests, s.Cartesian = t.sources, t.dests, t.dims != nil
	}
	return s
}

// compile fills in p's program, reusing what it has. amount words the shared counts.
func (c *Comm) compile(p *compiled, shape *coll.Shape, amount []byte, resultLen int) error {
	c.counters.CacheMisses++
	if p.Description == nil {
		if err := p.bind(c.contributors(p.kind)); err != nil {
			return err
		}
	}
	if p.Description == nil || amount != nil {
		// A new Description each time, since the group's history keeps the old one.
		text := p.appendCall(c.node.callText[:0], amount)
		p.Description = &engine.Description{Name: callName(p.kind), Text: string(text), Signature: signatureOf(text)}
		c.node.callText = text
	}
	shape.Commutative = p.commutative
	if p.schedule == nil {
		p.schedule = new(schedule.Schedule)
	}
	c.selector.Select(shape).Compile(&c.node.builder, shape)
	if err := c.node.builder.BuildInto(p.schedule); err != nil {
		return err
	}
	if p.schedule.ScratchLen() > math.MaxInt {
		return fmt.Errorf("it needs %d bytes of scratch", p.schedule.ScratchLen())
	}
	p.Result, p.ResultLen = schedule.Operand{Slot: schedule.Buffer(0)}, resultLen
	p.Load(p.schedule)
	p.Uncached = resultLen >= memory.UncachedFrom && !p.kind.Reduces()
	return nil
}

// contributors is the number of ranks whose data is in this rank's result.
func (c *Comm) contributors(kind coll.Op) int {
	switch kind {
	case coll.Scan:
		return c.rank + 1
	case coll.Exscan:
		return c.rank
	}
	return c.size
}

// bind checks the element type, and finds the operator's kernel for it.
func (p *compiled) bind(contributors int) error {
	if p.element = elementOf(p.typ); p.element.err != nil || !p.kind.Reduces() {
		return p.element.err
	}
	r, err := p.op.bind(p.typ)
	if err != nil {
		return err
	}
	p.Reducer, p.commutative = r.reducer(p.element), r.commutative
	if r.divide != nil && contributors > 1 {
		p.Scale = func(result []byte) { r.divide(result, contributors) }
	}
	return nil
}

func (r reduction) reducer(e *element) engine.Reducer {
	return engine.Reducer{Combine: r.combine, Size: max(e.size, 1), Align: uintptr(e.typ.Align())}
}

// appendCall words what all ranks must agree on, as in "Ibcast(8 × int32, root 0)". It is
// on the path of calls whose counts keep changing, where fmt would take longer than the
// collective.
func (p *compiled) appendCall(text, amount []byte) []byte {
	text = append(append(text, callName(p.kind)...), '(')
	if p.kind == coll.Barrier || hasViews(p.kind) {
		return append(text, ')')
	}
	if amount != nil {
		text = append(append(text, amount...), " × "...)
	}
	text = append(text, p.element.name...)
	if p.kind.Reduces() {
		text = append(append(text, ", "...), p.op.String()...)
		if !p.commutative {
			text = append(text, ", in rank order"...)
		}
	}
	if p.kind.Rooted() {
		text = strconv.AppendInt(append(text, ", root "...), int64(p.root), 10)
	}
	return append(text, ')')
}

func hasViews(kind coll.Op) bool { return kind == coll.Alltoallw || kind == coll.NeighborAlltoallw }

func newDescription(name string, args ...string) *engine.Description {
	text := name + "(" + strings.Join(args, ", ") + ")"
	return &engine.Description{Name: name, Text: text, Signature: signatureOf(text)}
}

// describeList words the start of a list.
func describeList[T int | uint64](list []T) string { return string(appendList(nil, list)) }

// shown is how many items of a list are worded, and listRoom is enough for appendCounts
// unless they have more than ten digits.
const shown, listRoom = 16, 256

// appendCounts is appendList in which every count leaves its mark.
func appendCounts(text []byte, counts []uint64) []byte {
	if text = appendList(text, counts); len(counts) <= shown {
		return text
	}
	var digest uint64
	for _, count := range counts[shown:] {
		digest = engine.Mix(digest, count)
	}
	text = strconv.AppendUint(append(text, " (those add up to "...), sum(counts[shown:]), 10)
	return append(strconv.AppendUint(append(text, ", with digest "...), digest>>32, 16), ')')
}

func appendList[T int | uint64](text []byte, list []T) []byte {
	text = append(text, '[')
	for i, item := range list[:min(len(list), shown)] {
		if i > 0 {
			text = append(text, ' ')
		}
		text = strconv.AppendInt(text, int64(item), 10)
	}
	if len(list) > shown {
		text = strconv.AppendInt(append(text, " and "...), int64(len(list)-shown), 10)
		text = append(text, " more"...)
	}
	return append(text, ']')
}

// blocks returns how many blocks a call's dst and src hold on this rank.
func (c *Comm) blocks(k *call) (dst, src int) {
	root := 0
	if c.rank == k.root {
		root = 1
	}
	switch k.kind {
	case coll.Barrier:
		return 0, 0
	case coll.Bcast:
		return 1, 0
	case coll.Gather, coll.Gatherv:
		return root * c.size, 1
	case coll.Scatter, coll.Scatterv:
		return 1, root * c.size
	case coll.Allgather, coll.Allgatherv:
		return c.size, 1
	case coll.Alltoall, coll.Alltoallv, coll.Alltoallw:
		return c.size, c.size
	case coll.Reduce:
		return root, 1
	case coll.ReduceScatter:
		return 1, c.size
	case coll.NeighborAllgather, coll.NeighborAllgatherv:
		return len(c.topology.sources), 1
	case coll.NeighborAlltoall, coll.NeighborAlltoallv, coll.NeighborAlltoallw:
		return len(c.topology.sources), len(c.topology.dests)
	}
	return 1, 1
}
