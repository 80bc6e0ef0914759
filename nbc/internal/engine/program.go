package engine

import "github.com/rondo-hpc/rondo/nbc/schedule"

// Program is a compiled call. It does not change while an operation runs it.
type Program struct {
	*Description
	Reducer Reducer

	schedule *schedule.Schedule
	steps    schedule.Step
	scratch  int
	plainEnd int // where the steps end, unless something follows them

	// Scale, if set, is applied to the result when the schedule has ended.
	Scale     func([]byte)
	Result    schedule.Operand
	ResultLen int

	// Uncached says that the destinations are too large to stay in the CPU's
	// caches, and that the schedule does not read them back.
	Uncached bool

	// Types is set where each buffer has an element type of its own. It is added to the
	// signature of the buffer's messages.
	Types []uint16

	// Users counts the operations and plans that hold the program.
	Users int
}

// Load makes s the program's schedule. Scale and ResultLen have been set.
func (p *Program) Load(s *schedule.Schedule) {
	p.schedule, p.steps, p.scratch = s, s.First(), int(s.ScratchLen())
	if p.plainEnd = len(p.steps) - schedule.DelimiterLen; p.Scale != nil && p.ResultLen > 0 {
		p.plainEnd = ended
	}
}

// Renamed returns a copy of p with another description. It shares the schedule, so p
// has a user from now on.
func (p *Program) Renamed(d *Description) *Program {
	p.Users++
	renamed := *p
	renamed.Description = d
	return &renamed
}

// signatureFor returns that of a message between a slot and a rank. Scratch holds a copy
// of the rank's own buffer, in a call that is in place.
func (p *Program) signatureFor(slot schedule.Slot, rank int) uint32 {
	switch {
	case p.Types == nil:
		return p.Signature
	case slot == schedule.Scratch:
		return p.Signature + uint32(p.Types[rank])
	}
	return p.Signature + uint32(p.Types[slot-schedule.Buffer(0)])
}
