package nbc

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rondo-hpc/rondo/nbc/internal/engine"
	"github.com/rondo-hpc/rondo/nbc/internal/job"
)

// The kinds of [Error], for [errors.Is].
var (
	// ErrArgument is a call or a setting that is wrong on its face.
	ErrArgument = errors.New("invalid argument")
	// ErrMismatch is ranks that disagree about a call or a setting.
	ErrMismatch = errors.New("ranks disagree")
	// ErrPeerLost is a rank that died, left without Close, or cannot be reached.
	ErrPeerLost = errors.New("peer lost")
	// ErrAborted is Abort, a Wait whose context ended, or a rank that cannot go on.
	ErrAborted = errors.New("aborted")
	// ErrClosed is the use of a closed communicator, or a wait for a closed rank.
	ErrClosed = errors.New("closed")
)

var kinds = []error{ErrAborted, ErrArgument, ErrMismatch, ErrPeerLost, ErrClosed}

// Error is why an operation or the job failed.
type Error struct {
	// Kind is one of the Err variables.
	Kind error
	// Rank is where the failure began, or the rank that was lost. Like Peers, it
	// counts in the whole job.
	Rank int
	// Op is the operation that met the failure, such as "Ibcast", and Round is how
	// many of its rounds had ended. Op is empty if there was none.
	Op    string
	Round int
	// Peers are the other ranks involved: those that disagreed or were awaited.
	Peers []int
	// Err is the cause. Between processes only its text survives.
	Err error
}

func (e *Error) Error() string {
	var b strings.Builder
	b.WriteString("nbc: ")
	if e.Op != "" {
		b.WriteString(e.Op + ": ")
	}
	fmt.Fprintf(&b, "%v (rank %d): %v", e.Kind, e.Rank, e.Err)
	return b.String()
}

// Unwrap returns the kind and the cause.
func (e *Error) Unwrap() []error { return []error{e.Kind, e.Err} }

// report is an Error on its way to other processes.
type report struct {
	Kind, Rank, Round int
	Op, Text          string
	Peers             []int
}

// These keep a report within what the job carries, even with JSON's escapes.
const (
	reportedText  = 8 << 10
	reportedPeers = 1 << 10
)

func (e *Error) report() []byte {
	text := e.Err.Error()
	data, _ := json.Marshal(report{ // cannot fail on these types
		Kind: slices.Index(kinds, e.Kind), Rank: e.Rank, Round: e.Round, Op: e.Op,
		Text: text[:min(len(text), reportedText)], Peers: e.Peers[:min(len(e.Peers), reportedPeers)],
	})
	return data
}

func errorOfFailure(f *job.Failure) *Error {
	if f.Lost != nil {
		return &Error{Kind: ErrPeerLost, Rank: f.Rank, Err: f.Lost}
	}
	var r report
	if err := json.Unmarshal(f.Report, &r); err != nil || r.Kind < 0 || r.Kind >= len(kinds) {
		return &Error{Kind: ErrAborted, Rank: f.Rank, Err: errors.New(string(f.Report))}
	}
	return &Error{Kind: kinds[r.Kind], Rank: r.Rank, Op: r.Op, Round: r.Round, Peers: r.Peers, Err: errors.New(r.Text)}
}

func (n *node) errorOfFault(f *engine.Fault) *Error {
	e := &Error{Kind: ErrAborted, Rank: n.rank, Peers: f.Peers, Err: f.Err}
	switch f.Kind {
	case engine.Mismatch:
		e.Kind = ErrMismatch
	case engine.Closed:
		e.Kind = ErrClosed
	case engine.LinkLost:
		e.Kind, e.Rank, e.Peers = ErrPeerLost, f.Peers[0], []int{n.rank}
		e.Err = fmt.Errorf("its link to rank %d failed: %w", n.rank, f.Err)
	}
	if f.Op != nil {
		e.Op, e.Round = f.Op.Description().Name, f.Op.Round()
	}
	return e
}

// in returns e, naming the operation that it ends if it names none yet.
func (e *Error) in(op string, round int) *Error {
	named := *e
	if e.Op == "" {
		named.Round = round
	}
	named.Op = cmp.Or(e.Op, op)
	return &named
}
