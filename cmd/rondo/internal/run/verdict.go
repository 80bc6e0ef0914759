package run

import (
	"fmt"
	"slices"
	"syscall"
)

// exit is how a rank ended.
type exit struct {
	rank   int
	status syscall.WaitStatus
}

func (e exit) code() int {
	if e.status.Signaled() {
		return statusSignalled + int(e.status.Signal())
	}
	return e.status.ExitStatus()
}

func (e exit) String() string {
	if e.status.Signaled() {
		return fmt.Sprintf("rank %d was killed by signal %d (%v)", e.rank, e.status.Signal(), e.status.Signal())
	}
	return fmt.Sprintf("rank %d exited with status %d", e.rank, e.code())
}

// judge names the first cause of a job's failure, given its exits so far in
// order and the rank that the job blames, if any. It returns nil if none failed.
func judge(exits []exit, blamed *int) error {
	i := slices.IndexFunc(exits, func(e exit) bool { return e.code() != 0 })
	if i < 0 {
		return nil
	}
	first := exits[i]
	if blamed == nil {
		return &Error{Text: first.String(), Code: first.code()}
	}
	switch i := slices.IndexFunc(exits, func(e exit) bool { return e.rank == *blamed }); {
	case i < 0:
		return &Error{Text: fmt.Sprintf("rank %d made the job fail and kept running; then %v", *blamed, first), Code: first.code()}
	case exits[i].code() == 0:
		return &Error{Text: fmt.Sprintf("rank %d made the job fail and exited with status 0; then %v", *blamed, first), Code: first.code()}
	default:
		return &Error{Text: exits[i].String(), Code: exits[i].code()}
	}
}
