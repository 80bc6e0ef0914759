package check

import (
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// A program is one rank's schedule, indexed by step.
type program struct {
	rank     int
	schedule *schedule.Schedule
	entries  []entry
	rounds   []int32 // each round's first entry, then len(entries)
}

// An entry has no pointers, as a job may have millions.
type entry struct {
	offset  int32 // from the schedule's first step
	round   int32
	partner int32 // a transfer's other end, among the peer's entries
}

// A step is one entry of a program.
type step struct {
	*program
	index int32
}

func (s step) entry() *entry       { return &s.entries[s.index] }
func (s step) code() schedule.Step { return s.schedule.First()[s.entry().offset:] }

func (s step) place() Place {
	round := s.entry().round
	return Place{s.rank, int(round), int(s.index - s.rounds[round])}
}

// programs are a job's, by rank.
type programs []*program

func (ps programs) partner(transfer step) step {
	return step{ps[transfer.code().Peer()], transfer.entry().partner}
}

// load indexes a job and pairs its transfers.
func load(job []*schedule.Schedule) (programs, error) {
	if err := checkHeaders(job); err != nil {
		return nil, err
	}
	ps := make(programs, len(job))
	for rank, s := range job {
		ps[rank] = newProgram(rank, s)
	}
	return ps, ps.match()
}

func newProgram(rank int, s *schedule.Schedule) *program {
	p := &program{rank: rank, schedule: s, rounds: make([]int32, 1, s.Rounds()+1)}
	for code := s.First(); code.Kind() != schedule.End; code = code.Next() {
		if code.Kind() == schedule.EndRound {
			p.rounds = append(p.rounds, int32(len(p.entries)))
			continue
		}
		p.entries = append(p.entries, entry{offset: int32(len(s.First()) - len(code)), round: int32(len(p.rounds) - 1)})
	}
	return p
}

func checkHeaders(job []*schedule.Schedule) error {
	if len(job) == 0 {
		return failure(ErrJob, nil, "there are none")
	}
	var reducer schedule.Header
	for rank, s := range job {
		if s == nil {
			return failure(ErrJob, nil, "rank %d has none", rank)
		}
		h := s.Header()
		switch {
		case h.Size != len(job):
			return failure(ErrJob, nil, "schedule %d is for a job of %d ranks, but there are %d schedules", rank, h.Size, len(job))
		case h.Rank != rank:
			return failure(ErrJob, nil, "schedule %d is for rank %d", rank, h.Rank)
		case h.Name != job[0].Header().Name:
			return failure(ErrJob, nil, "rank 0 runs %q, but rank %d runs %q", job[0].Header().Name, rank, h.Name)
		case !s.Reduces():
		case reducer.Elem == 0:
			reducer = h
		case h.Elem != reducer.Elem:
			return failure(ErrJob, nil, "rank %d reduces elements of %d bytes, but rank %d of %d", reducer.Rank, reducer.Elem, rank, h.Elem)
		}
	}
	return nil
}
