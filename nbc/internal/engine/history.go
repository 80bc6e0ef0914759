package engine

import "slices"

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
