package engine

import (
	"math"
	"math/bits"
)

// Description is what all ranks must agree on about a call.
type Description struct {
	Name      string // as the user wrote it, such as "Ibcast"
	Text      string // with its shared arguments
	Signature uint32
}

// Member is one rank of a group.
type Member struct {
	Rank int    // in the job
	ID   uint32 // what that rank calls the group
}

// Group is the engine's side of a communicator. Each rank names a group by an ID
// of its own, and a message carries its receiver's, so creating groups needs no
// agreement on a free number.
type Group struct {
	id      uint32
	members []member
	next    uint64 // the sequence number of the next collective
	running int
	closed  bool

	identity uint64 // the same on every member
	weight   uint64 // sums to zero over the members
	digest   uint64 // of all calls so far
	history  history

	// Sent counts payload bytes by transport; the last entry is for self.
	Sent []uint64
}

type member struct {
	peer  *peer
	route uint64 // the member's ID for the group, shifted to sit above a tag
}

// NewGroup returns a group that can already receive, though it cannot start
// operations until Admit. It returns nil once all IDs have been used.
func (e *Engine) NewGroup() *Group {
	if e.nextGroup == math.MaxUint32 {
		return nil
	}
	g := &Group{id: e.nextGroup, Sent: make([]uint64, len(e.transports)+1)}
	e.nextGroup++
	e.groups[g.id] = g
	return g
}

// Admit gives g its members. They all pass the same identity, which no other
// group has.
func (e *Engine) Admit(g *Group, identity uint64, members []Member) {
	g.identity, g.digest, g.weight = identity, identity, 1
	if members[0].Rank == e.rank {
		g.weight = 1 - uint64(len(members))
	}
	g.members = make([]member, len(members))
	for i, m := range members {
		g.members[i] = member{&e.peers[m.Rank], uint64(m.ID) << 32}
	}
}

// ID returns this rank's name for the group.
func (g *Group) ID() uint32 { return g.id }

// Identity returns the name that all members have for the group.
func (g *Group) Identity() uint64 { return g.identity }

// Calls returns the number of collectives started.
func (g *Group) Calls() uint64 { return g.next }

// Closed reports whether the group has been closed.
func (g *Group) Closed() bool { return g.closed }

// record takes the next sequence number for a call.
func (g *Group) record(d *Description) {
	if g.history.latest != d {
		g.history.add(g.next, d)
	}
	g.next++
	g.digest = Mix(g.digest, uint64(d.Signature))
}

// Mix folds a word into a running hash, in which order matters.
func Mix(hash, word uint64) uint64 {
	return bits.RotateLeft64((hash+word+1)*0x9e3779b97f4a7c15, 29)
}

// CloseGroup says that g will start nothing more. Its running operations go on.
func (e *Engine) CloseGroup(g *Group) {
	g.closed = true
	e.retireIfDone(g)
}

// retiredGroups is how many closed groups are remembered, for errors to quote.
const retiredGroups = 32

// retireIfDone has a closed group forgotten in time, but for its part in the Balance.
func (e *Engine) retireIfDone(g *Group) {
	if !g.closed || g.running > 0 {
		return
	}
	slot := &e.retired[e.retirements%retiredGroups]
	if oldest := *slot; oldest != nil {
		e.retiredSum += oldest.weight * oldest.digest
		delete(e.groups, oldest.id)
	}
	*slot = g
	e.retirements++
}
