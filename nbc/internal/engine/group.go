package engine

import (
	"math"
	"math/bits"
	"slices"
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

// historyLen bounds how many changes of call a group remembers.
const historyLen = 512

// history remembers recent calls, so that an error can quote one that has
// already finished here.
type history struct {
	runs   []Run // a ring, once it is full
	added  int
	latest *Description
}

// Run is a stretch of calls that have the same description.
type Run struct {
	First uint64
	*Description
}

func (h *history) add(seq uint64, d *Description) {
	if len(h.runs) < historyLen {
		h.runs = append(h.runs, Run{})
	}
	h.runs[h.added] = Run{seq, d}
	h.added = (h.added + 1) % historyLen
	h.latest = d
}

// Past is what a rank remembers of a group's calls.
type Past struct {
	Identity uint64
	Calls    uint64
	Runs     []Run // oldest first
}

func (g *Group) past() Past {
	h := &g.history
	split := min(h.added, len(h.runs))
	return Past{g.identity, g.next, append(h.runs[split:len(h.runs):len(h.runs)], h.runs[:split]...)}
}

// Call returns the description of a call that was made, or nil if it has been
// forgotten.
func (p Past) Call(seq uint64) *Description {
	for i := len(p.Runs) - 1; i >= 0; i-- {
		if p.Runs[i].First <= seq {
			return p.Runs[i].Description
		}
	}
	return nil
}

// Compare words the first difference that two ranks remember, or returns "".
func (p Past) Compare(rank int, other Past, otherRank int) string {
	calls := min(p.Calls, other.Calls)
	changes := []uint64{calls}
	for _, run := range slices.Concat(p.Runs, other.Runs) {
		changes = append(changes, run.First)
	}
	slices.Sort(changes)
	text := func(past Past, seq uint64) (string, uint32) {
		if seq >= past.Calls {
			return "Close", 0
		}
		if d := past.Call(seq); d != nil {
			return d.Text, d.Signature
		}
		return "", 0
	}
	for _, seq := range changes {
		ours, ourSignature := text(p, seq)
		theirs, theirSignature := text(other, seq)
		if ours != "" && theirs != "" && ourSignature != theirSignature {
			return difference(seq, rank, ours, otherRank, theirs)
		}
	}
	return ""
}
