package nbc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// Dup returns a communicator with the same ranks and topology, whose operations
// never mix with those of c. All ranks call it, in order with c's collectives.
func (c *Comm) Dup(ctx context.Context) (*Comm, error) {
	return c.derive(ctx, derivation{call: dupCall, topology: c.topology})
}

// Split returns a communicator of the ranks that pass the same color, ordered by
// key and then by their rank in c. It returns nil for a negative color. All ranks
// call it, in order with c's collectives.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	return c.derive(ctx, derivation{call: splitCall, color: color, key: key})
}

// UseAlgorithm is [Comm.Dup] with algorithms forced as by [WithAlgorithm]. All ranks
// pass the same spec.
func (c *Comm) UseAlgorithm(ctx context.Context, spec string) (*Comm, error) {
	selector := c.selector.Clone()
	if err := selector.Force(spec); err != nil {
		return nil, c.reject("UseAlgorithm", err).Wait(ctx)
	}
	return c.derive(ctx, derivation{call: newDescription("UseAlgorithm", selector.String()), topology: c.topology, selector: selector})
}

var dupCall, splitCall = newDescription("Dup"), newDescription("Split")

// derivation is one rank's part in making a communicator.
type derivation struct {
	call       *engine.Description
	color, key int
	topology   *topology
	selector   *coll.Selector // nil keeps the parent's
}

// applicant is what the ranks tell each other about that.
type applicant struct{ color, key, id int64 }

func (c *Comm) derive(ctx context.Context, d derivation) (*Comm, error) {
	n := c.node
	if n.enter(); !c.usable() {
		return nil, c.refuse(c.unusable(d.call.Name)).Wait(ctx)
	}
	g := n.engine.NewGroup()
	if g == nil || c.plan != nil {
		cause := errors.New("a Plan holds only collectives")
		if g == nil {
			cause = errors.New("this rank has made four billion communicators, and has no name for another")
		}
		return nil, c.refuse(c.invalid(d.call.Name, cause)).Wait(ctx)
	}
	identity := engine.Mix(engine.Mix(c.group.Identity(), c.group.Calls()), uint64(d.color))
	all := make([]applicant, c.size)
	mine := []applicant{{int64(d.color), int64(d.key), int64(g.ID())}}
	k := call{kind: coll.Allgather, typ: reflect.TypeFor[applicant](), dsts: len(memory.Bytes(all)), srcs: len(memory.Bytes(mine))}
	if err := c.startAs(d.call, k, memory.Bytes(all), memory.Bytes(mine)).Wait(ctx); err != nil {
		return nil, err
	}

	var ranks []int
	for rank, a := range all {
		if a.color == int64(d.color) {
			ranks = append(ranks, rank)
		}
	}
	slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(all[a].key, all[b].key) })
	members := make([]engine.Member, len(ranks))
	for i, rank := range ranks {
		members[i] = engine.Member{Rank: c.ranks[rank], ID: uint32(all[rank].id)}
	}

	n.enter()
	defer n.leave()
	if n.err != nil || n.ended {
		return nil, c.unusable(d.call.Name)
	}
	if d.color < 0 {
		n.engine.CloseGroup(g)
		return nil, nil
	}
	derived := n.newComm(g, identity, members, cmp.Or(d.selector, c.selector))
	derived.topology = d.topology
	return derived, nil
}

// startAs starts one of the library's own collectives under the description of the
// call that it serves, and leaves the library.
func (c *Comm) startAs(d *engine.Description, k call, dst, src []byte) Request {
	p, err := c.findUniform(k)
	if err != nil {
		return c.refuse(c.invalid(d.Name, fmt.Errorf("compiling its %v: %w", k.kind, err)))
	}
	op := c.node.engine.NewOperation()
	op.SetPair(dst, src)
	return c.launch(op, p.Renamed(d), 0)
}
