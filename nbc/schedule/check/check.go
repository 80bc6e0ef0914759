// Package check proves things about a whole job's schedules without moving
// data. It runs them on symbols: every range of memory holds an expression
// over the buffers' first contents, so a proof covers all inputs, and its cost
// does not depend on the lengths of messages.
//
// One run stands for every timing. Transfers match by position, not by arrival,
// and steps of a round are proved independent, so all orders give one result.
package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// Job proves, of the schedules of all ranks in rank order, that
//
//   - each send meets a receive of its length;
//   - nothing deadlocks, even if no send is buffered;
//   - no step writes what another step of its round reads or writes;
//   - nothing reads scratch before it is written;
//   - the job does what spec says, unless spec is nil.
//
// A failure is an *Error.
func Job(job []*schedule.Schedule, spec *Spec) error {
	m, err := run(job, spec)
	if err != nil || spec == nil {
		return err
	}
	return m.verify(spec)
}

// What can be wrong with a job. Test for them with errors.Is.
var (
	ErrJob       = errors.New("schedules do not form a job")
	ErrUnmatched = errors.New("unmatched transfer")
	ErrDeadlock  = errors.New("deadlock")
	ErrConflict  = errors.New("steps of a round conflict")
	ErrUnwritten = errors.New("read of unwritten memory")
	ErrResult    = errors.New("wrong result")
	ErrLimit     = errors.New("job is too intricate to check")
)

// A Place is one step of a job. All three count from 0, steps within their round.
type Place struct{ Rank, Round, Step int }

func (p Place) String() string {
	return fmt.Sprintf("rank %d, round %d, step %d", p.Rank, p.Round, p.Step)
}

// An Error is a failed proof.
type Error struct {
	Kind   error   // one of the Err values
	Places []Place // the steps involved, if any; Detail names them too
	Detail string
}

func (e *Error) Error() string { return e.Kind.Error() + ": " + e.Detail }

// Unwrap returns e.Kind.
func (e *Error) Unwrap() error { return e.Kind }

// shown is how many steps or inputs a message lists.
const shown = 8

// failure lists the steps involved below its message, one on a line.
func failure(kind error, steps []step, format string, args ...any) error {
	err := &Error{Kind: kind}
	var detail strings.Builder
	fmt.Fprintf(&detail, format, args...)
	for i, s := range steps {
		err.Places = append(err.Places, s.place())
		if i < shown {
			fmt.Fprintf(&detail, "\n  %v: %v", s.place(), s.code())
		}
	}
	if len(steps) > shown {
		fmt.Fprintf(&detail, "\n  and %d more", len(steps)-shown)
	}
	err.Detail = detail.String()
	return err
}
