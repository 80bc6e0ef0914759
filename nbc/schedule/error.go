package schedule

import (
	"errors"
	"fmt"
)

// What can be wrong with a schedule. Test for them with errors.Is.
var (
	ErrNotSchedule = errors.New("not a schedule")
	ErrVersion     = errors.New("schedule has a newer version")
	ErrTruncated   = errors.New("truncated schedule")
	ErrCorrupt     = errors.New("corrupt schedule") // changed since it was encoded
	ErrInvalid     = errors.New("invalid schedule") // breaks a rule of the format
	ErrLimit       = errors.New("schedule exceeds a limit")
)

// An Error says what is wrong with a schedule, and where.
type Error struct {
	Kind        error // one of the Err values
	Round, Step int   // counted from 0, steps within their round; -1 outside the steps
	Offset      int   // bytes from the start of the encoding
	Line        int   // in text, counted from 1, in place of the three above; otherwise 0
	Detail      string
}

func (e *Error) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("%v: line %d: %s", e.Kind, e.Line, e.Detail)
	}
	if e.Round < 0 {
		return fmt.Sprintf("%v: byte %d: %s", e.Kind, e.Offset, e.Detail)
	}
	return fmt.Sprintf("%v: round %d, step %d, byte %d: %s", e.Kind, e.Round, e.Step, e.Offset, e.Detail)
}

// Unwrap returns e.Kind.
func (e *Error) Unwrap() error { return e.Kind }

func errorAt(kind error, offset int, format string, args ...any) *Error {
	return &Error{Kind: kind, Round: -1, Step: -1, Offset: offset, Detail: fmt.Sprintf(format, args...)}
}

func invalidStep(format string, args ...any) *Error { return errorAt(ErrInvalid, 0, format, args...) }

// in places an error at a step.
func (e *Error) in(round, step, offset int) *Error {
	e.Round, e.Step, e.Offset = round, step, offset
	return e
}
