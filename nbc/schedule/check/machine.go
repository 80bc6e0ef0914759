package check

import (
	"math/big"
	"slices"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// A machine runs a job on symbols. A transfer happens only when both ends have
// started, which is the least that any transport offers.
type machine struct {
	programs programs
	ranks    []rankState
	ready    []int // ranks that have finished a round
	terms    *terms
	barrier  bool

	pieces, limit    int // pieces in all memories; the most pieces and terms allowed
	left, right, out []piece
}

type rankState struct {
	round   int32 // the round under way
	pending int32 // its unfinished steps
	slots   []memory

	// The ranks known to have started: when this round began, and by now.
	heard, hearing big.Int
}

func run(job []*schedule.Schedule, spec *Spec) (*machine, error) {
	ps, err := load(job)
	if err != nil {
		return nil, err
	}
	for _, p := range ps {
		if err := p.checkRounds(); err != nil {
			return nil, err
		}
	}
	if spec == nil {
		spec = new(Spec)
	}
	if err := spec.fits(job); err != nil {
		return nil, err
	}
	m := newMachine(ps, spec)
	for len(m.ready) > 0 {
		rank := m.ready[len(m.ready)-1]
		m.ready = m.ready[:len(m.ready)-1]
		if err := m.nextRound(rank); err != nil {
			return nil, err
		}
	}
	for rank, r := range m.ranks {
		if r.pending > 0 {
			return nil, m.deadlock(rank)
		}
	}
	return m, nil
}

func newMachine(ps programs, spec *Spec) *machine {
	m := &machine{programs: ps, ranks: make([]rankState, len(ps)), terms: newTerms(), barrier: spec.Barrier}
	work := int64(len(ps)) * int64(len(ps))
	for rank, p := range ps {
		r := &m.ranks[rank]
		r.round = -1
		r.slots = make([]memory, 1+p.schedule.Buffers())
		for i := range p.schedule.Buffers() {
			if p.schedule.BufferLen(i) > 0 {
				r.slots[schedule.Buffer(i)].first = m.firstContents(spec, rank, i)
			}
		}
		if m.barrier {
			r.hearing.SetBit(&r.hearing, rank, 1)
		}
		m.ready = append(m.ready, rank)
		work += int64(len(p.entries))
	}
	// A few steps that each double a pattern can make any number of pieces.
	m.limit = int(min(1<<18+16*work, 1<<26))
	return m
}

func (m *machine) firstContents(spec *Spec, rank, buffer int) termID {
	if spec.Buffers != nil && spec.Buffers[rank][buffer].Blank {
		return unwritten
	}
	return m.terms.buffer(rank, buffer)
}

// nextRound starts a rank's next round, and does all of it that can be done now.
func (m *machine) nextRound(rank int) error {
	p, r := m.programs[rank], &m.ranks[rank]
	r.round++
	r.heard.Set(&r.hearing)
	if int(r.round) == p.schedule.Rounds() {
		return nil
	}
	from, to := p.rounds[r.round], p.rounds[r.round+1]
	r.pending = to - from
	for i := from; i < to; i++ {
		s := step{p, i}
		var err error
		if kind := s.code().Kind(); !kind.HasPeer() {
			err = m.local(s)
		} else if other := m.programs.partner(s); !m.started(other) {
			continue
		} else if kind == schedule.Send {
			err = m.transfer(s, other)
		} else {
			err = m.transfer(other, s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *machine) started(s step) bool { return m.ranks[s.rank].round >= s.entry().round }

func (m *machine) finish(s step) {
	r := &m.ranks[s.rank]
	if r.pending--; r.pending == 0 {
		m.ready = append(m.ready, s.rank)
	}
}

func (m *machine) local(s step) error {
	m.finish(s)
	code := s.code()
	if err := m.read(&m.left, s, code.Src()); err != nil {
		return err
	}
	if code.Kind() == schedule.Copy {
		return m.write(s, m.left)
	}
	if err := m.read(&m.right, s, code.Src2()); err != nil {
		return err
	}
	return m.reduce(s, m.left, m.right)
}

func (m *machine) transfer(send, recv step) error {
	m.finish(send)
	m.finish(recv)
	if m.barrier {
		// The sender learns nothing: its send may have been buffered.
		hearing := &m.ranks[recv.rank].hearing
		hearing.Or(hearing, &m.ranks[send.rank].heard)
	}
	code := recv.code()
	if code.Len() == 0 {
		return nil
	}
	if err := m.read(&m.left, send, send.code().Src()); err != nil {
		return err
	}
	if code.Kind() == schedule.Recv {
		return m.write(recv, m.left)
	}
	if err := m.read(&m.right, recv, code.Src()); err != nil {
		return err
	}
	if code.Order() == schedule.LocalFirst {
		return m.reduce(recv, m.right, m.left)
	}
	return m.reduce(recv, m.left, m.right)
}

// read sets list to the contents of one of a step's operands.
func (m *machine) read(list *[]piece, s step, o schedule.Operand) error {
	*list = coalesce(m.ranks[s.rank].slots[o.Slot].pieces(*list, o.Offset, o.Offset+s.code().Len()))
	for _, p := range *list {
		if p.term == unwritten {
			return failure(ErrUnwritten, []step{s}, "no earlier round writes %s", span(o.Slot, p))
		}
	}
	return nil
}

func (m *machine) write(s step, list []piece) error {
	dst := s.code().Dst()
	m.pieces += m.ranks[s.rank].slots[dst.Slot].write(dst.Offset, list, s.index)
	if m.pieces+len(m.terms.all) > m.limit {
		return failure(ErrLimit, []step{s}, "its memory falls into more than %d ranges and partial results", m.limit)
	}
	return nil
}

// reduce writes left op right, cutting each wherever the other is cut.
func (m *machine) reduce(s step, left, right []piece) error {
	elem := s.schedule.Header().Elem
	m.out = m.out[:0]
	for len(left) > 0 {
		a, b := &left[0], &right[0]
		n := min(a.len(), b.len())
		if n%elem != 0 || a.offset%elem != 0 || b.offset%elem != 0 {
			return failure(ErrResult, []step{s}, "earlier steps split or shifted the %d-byte elements that this one reduces", elem)
		}
		m.out = append(m.out, piece{end: n, value: m.terms.combine(a.value, b.value)})
		if *a = a.cut(a.start+n, a.end); a.len() == 0 {
			left = left[1:]
		}
		if *b = b.cut(b.start+n, b.end); b.len() == 0 {
			right = right[1:]
		}
	}
	return m.write(s, m.out)
}

// deadlock follows who waits for whom from a stuck rank, until that comes round.
func (m *machine) deadlock(rank int) error {
	var chain []step
	position := map[int]int{}
	for {
		if at, seen := position[rank]; seen {
			chain = chain[at:]
			break
		}
		position[rank] = len(chain)
		p := m.programs[rank]
		s := step{p, p.rounds[m.ranks[rank].round]}
		for !s.code().Kind().HasPeer() || m.started(m.programs.partner(s)) {
			s.index++
		}
		chain = append(chain, s)
		rank = s.code().Peer()
	}
	hint := ""
	if slices.ContainsFunc(chain, func(s step) bool { return s.code().Kind() == schedule.Send }) {
		hint = " (a send may wait for its receive)"
	}
	return failure(ErrDeadlock, chain, "each of %d ranks waits for a later round of the next%s", len(chain), hint)
}

func span(slot schedule.Slot, p piece) string {
	return schedule.Operand{Slot: slot, Offset: p.start}.Range(p.len())
}
