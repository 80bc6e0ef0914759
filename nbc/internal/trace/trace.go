// Package trace records when a rank's collectives, rounds and waits happen, and
// writes all ranks' records as one timeline in the Trace Event format, which
// Perfetto opens.
package trace

import (
	"slices"
	"time"

	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// MaxSpans bounds what one rank records. Later spans are only counted.
const MaxSpans = 500_000

// Recorder is an engine.Tracer. Its caller serialises all calls.
type Recorder struct {
	rank    int
	path    string
	origin  time.Time
	spans   []span
	dropped int

	running map[*engine.Operation]progress
	// Operations overlap but a track's spans must nest, so each takes the lowest
	// free lane. So do waits, which may come from several goroutines.
	laneTaken []bool
	waitEnds  []time.Duration
}

type progress struct {
	call              *engine.Description
	lane              int
	start, roundStart time.Duration
}

type span struct {
	call       *engine.Description
	kind       spanKind
	lane       int
	round      int
	start, end time.Duration
}

type spanKind uint8

const (
	operationSpan spanKind = iota
	roundSpan
	waitSpan
)

// New returns a rank's recorder. On rank 0 it checks that path can be written.
func New(rank int, path string) (*Recorder, error) {
	r := &Recorder{rank: rank, path: path, origin: time.Now(), running: map[*engine.Operation]progress{}}
	if rank != 0 {
		return r, nil
	}
	return r, checkWritable(path)
}

// Now returns the time on the recorder's clock.
func (r *Recorder) Now() time.Duration { return time.Since(r.origin) }

func (r *Recorder) add(s span) {
	if len(r.spans) == MaxSpans {
		r.dropped++
		return
	}
	r.spans = append(r.spans, s)
}

// Started implements engine.Tracer.
func (r *Recorder) Started(op *engine.Operation) {
	lane := slices.Index(r.laneTaken, false)
	if lane < 0 {
		lane, r.laneTaken = len(r.laneTaken), append(r.laneTaken, false)
	}
	r.laneTaken[lane] = true
	now := r.Now()
	r.running[op] = progress{op.Description(), lane, now, now}
}

// RoundEnded implements engine.Tracer.
func (r *Recorder) RoundEnded(op *engine.Operation) {
	p := r.running[op]
	r.add(span{p.call, roundSpan, p.lane, op.Round(), p.roundStart, r.Now()})
	p.roundStart = r.Now() // afresh, so that no viewer's rounding makes rounds overlap
	r.running[op] = p
}

// Finished implements engine.Tracer.
func (r *Recorder) Finished(op *engine.Operation) {
	p := r.running[op]
	r.add(span{p.call, operationSpan, p.lane, 0, p.start, r.Now()})
	r.laneTaken[p.lane] = false
	delete(r.running, op)
}

// Waited records a caller's wait for a call, from start until now.
func (r *Recorder) Waited(call *engine.Description, start time.Duration) {
	lane := slices.IndexFunc(r.waitEnds, func(end time.Duration) bool { return end <= start })
	if lane < 0 {
		lane, r.waitEnds = len(r.waitEnds), append(r.waitEnds, 0)
	}
	r.waitEnds[lane] = r.Now()
	r.add(span{call, waitSpan, lane, 0, start, r.waitEnds[lane]})
}
