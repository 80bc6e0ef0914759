package engine

import (
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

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

	// Types is set where each pair of ranks has element types of its own. They
	// are added to the signature of the pair's messages.
	Types []Types // by rank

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

// Types holds the signatures of the elements that go to and come from one rank.
type Types struct{ Sent, Received uint16 }

func (p *Program) types(rank int) Types {
	if p.Types == nil {
		return Types{}
	}
	return p.Types[rank]
}

// Stage is a program bound to its buffers.
type Stage struct {
	Program *Program
	Buffers []Buffer
}

// StagesUse reports whether a part of buf is among the buffers of some stages.
func StagesUse(stages []Stage, buf []byte) bool {
	for _, stage := range stages {
		for _, b := range stage.Buffers {
			if memory.Overlap(b.Bytes, buf) {
				return true
			}
		}
	}
	return false
}
