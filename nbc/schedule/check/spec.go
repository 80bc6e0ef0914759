package check

import (
	"fmt"
	"strings"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// A Spec says what a collective must do. Offsets and lengths are in bytes.
type Spec struct {
	// Outputs are the ranges that must hold results. Nothing else in the
	// callers' buffers may be written, even to be put back later.
	Outputs []Output

	// Commutative lets an output combine its inputs in any order. Otherwise
	// they must stand in the order given, though grouped in any way.
	Commutative bool

	// SameBits requires outputs of equal Len and From to group and order their
	// inputs alike, so that they round alike.
	SameBits bool

	// Barrier requires that no rank can finish before all have started.
	Barrier bool

	// Buffers, if not nil, describes what each rank passes. No schedule may
	// need more.
	Buffers [][]Buffer
}

// A Buffer is one that a rank passes.
type Buffer struct {
	Len   uint64
	Blank bool // a pure destination: reading what the run has not written is an error
}

// An Output is a range of a rank's buffer, and what it holds in the end: a copy
// of one input, or the reduction of several. Outputs may share one From.
type Output struct {
	Rank, Buffer int
	Offset, Len  uint64
	From         []Input
}

// An Input is the start of a range, as long as the output, in what a rank's
// buffer held before the run.
type Input struct {
	Rank, Buffer int
	Offset       uint64
}

// String gives, for example, "rank 1 b0[0:8] = rank 0 b1[0:8] op rank 1 b1[0:8]".
func (o Output) String() string {
	return Input{o.Rank, o.Buffer, o.Offset}.format(o.Len) + " = " + formatInputs(o.From, len(o.From), 0, o.Len)
}

func (in Input) format(n uint64) string {
	return fmt.Sprintf("rank %d %s", in.Rank, schedule.Operand{Slot: schedule.Buffer(in.Buffer), Offset: in.Offset}.Range(n))
}

// formatInputs describes n bytes, skip bytes into count inputs, given the first few.
func formatInputs(first []Input, count int, skip, n uint64) string {
	var parts []string
	for _, in := range first[:min(len(first), shown)] {
		in.Offset += skip
		parts = append(parts, in.format(n))
	}
	if count > len(parts) {
		parts = append(parts, fmt.Sprintf("... (%d inputs)", count))
	}
	if count == 0 {
		return "nothing"
	}
	return strings.Join(parts, " op ")
}

// fits checks that a specification and a job speak of the same ranks and buffers.
func (spec *Spec) fits(job []*schedule.Schedule) error {
	for _, o := range spec.Outputs {
		if o.Rank < 0 || o.Rank >= len(job) || o.Buffer < 0 || o.Offset+o.Len < o.Offset || o.Len > 0 && len(o.From) == 0 {
			return failure(ErrJob, nil, "no job of %d ranks can have the output %v", len(job), o)
		}
	}
	if spec.Buffers == nil {
		return nil
	}
	if len(spec.Buffers) != len(job) {
		return failure(ErrJob, nil, "there are %d, but buffers are specified for %d ranks", len(job), len(spec.Buffers))
	}
	for rank, s := range job {
		passed := spec.Buffers[rank]
		if s.Buffers() > len(passed) {
			return failure(ErrResult, nil, "rank %d needs %d buffers, but passes %d", rank, s.Buffers(), len(passed))
		}
		for i, b := range passed {
			if s.BufferLen(i) > b.Len {
				return failure(ErrResult, nil, "rank %d needs %d bytes in %v, which has %d", rank, s.BufferLen(i), schedule.Buffer(i), b.Len)
			}
		}
	}
	return nil
}
