package schedule

import (
	"bytes"
	"math"
	"strings"
)

// Parse reads the text form, which docs/schedules.md describes. It returns an
// element for each rank of the job, which is nil if the text lacks that rank.
// A failure is an *Error with a Line.
func Parse(text []byte) ([]*Schedule, error) {
	if len(text) > MaxBytes {
		return nil, errFileTooLong()
	}
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return nil, errorAt(ErrNotSchedule, at, "it is neither an encoded schedule nor UTF-8 text; if it is UTF-16, save it as UTF-8")
	}
	p := parser{room: 2*MaxBuffers + len(text)}
	line := 0
	for rest := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)); rest != "" && p.err == nil; line++ {
		p.rest, rest, _ = strings.Cut(rest, "\n")
		p.rest = strings.TrimPrefix(p.rest, "\uFEFF")
		p.line()
	}
	p.endRank()
	if p.job.all == nil {
		p.fail(`the text ends with no "rank" line`)
	}
	if p.err != nil {
		p.err.Line = line
		return nil, p.err
	}
	return p.job.all, nil
}

type parser struct {
	scanner
	job       ranks
	header    Header // as the lines above the first rank give it
	builder   Builder
	inRank    bool
	nextLabel uint64 // the least number that the next round may bear
	room      int    // table entries left; a short line can ask for millions
}

func (p *parser) line() {
	switch {
	case p.peek() == "":
		return
	case p.accept("schedule"):
		if p.inRank { // files joined end to end
			p.endRank()
			p.header = Header{}
		}
		p.header.Name = p.name()
	case p.accept("ranks"):
		if p.inRank || p.header.Size != 0 {
			p.fail(`"ranks" comes once, above the first "rank" line`)
		}
		p.header.Size = int(p.number("a number of ranks", MaxRanks))
		p.note(p.header.check())
	case p.accept("elem"):
		p.elem()
	case p.accept("rank"):
		p.startRank()
	case !p.inRank:
		p.expected("schedule, ranks, elem or rank")
	case p.accept("round"):
		p.round()
	default:
		p.step()
	}
	if p.peek() != "" {
		p.expected("the end of the line")
	}
	p.note(p.builder.err)
}

func (p *parser) note(err *Error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *parser) elem() {
	n := p.number("an element size", math.MaxUint64)
	switch {
	case !p.inRank:
		p.header.Elem = n
	case p.builder.steps > 0:
		p.fail(`"elem" must come before the rank's steps`)
	default:
		p.builder.draft.header.Elem = n
	}
}

func (p *parser) startRank() {
	p.endRank()
	if p.header.Size == 0 {
		p.fail(`a "ranks" line must come before the first rank`)
	}
	h := p.header
	h.Rank = int(p.number("a rank", MaxRanks-1))
	p.accept(":")
	p.builder.Reset(h)
	if p.note(p.builder.err); p.err == nil {
		p.note(p.job.admit(h))
	}
	p.inRank, p.nextLabel = true, 0
}

func (p *parser) endRank() {
	if p.inRank && p.err == nil {
		s, _ := p.builder.Build() // each line has been checked for the builder's error
		p.job.all[s.header.Rank] = s
		if p.room -= s.Buffers(); p.room < 0 {
			p.err = errorAt(ErrLimit, 0, "the ranks skip more than %d buffer numbers between them", 2*MaxBuffers)
		}
	}
	p.inRank = false
}

func (p *parser) round() {
	p.builder.EndRound()
	if word := p.peek(); word != "" && word != ":" {
		label := p.number("a round number", math.MaxUint32)
		if label < p.nextLabel {
			p.fail("round %d comes after round %d", label, p.nextLabel-1)
		}
		p.nextLabel = label + 1
	}
	p.accept(":")
}

// step may hand the builder zeros after a mistake, but the first error stands.
func (p *parser) step() {
	switch {
	case p.accept("send"):
		src, n := p.span()
		p.expect("to")
		peer, tag := p.peer()
		p.builder.Send(peer, tag, src, n)
	case p.accept("recv"):
		dst, n := p.span()
		p.expect("from")
		peer, tag := p.peer()
		p.builder.Recv(peer, tag, dst, n)
	case p.accept("copy"):
		dst, n := p.span()
		p.expect("=")
		p.builder.Copy(dst, p.spanOf(n), n)
	case p.accept("reduce"):
		p.reduce()
	case p.accept("declare"):
		slot := p.slot()
		n := p.number("a length", MaxBufferLen)
		p.builder.Declare(slot, n, p.accept("written"))
	default:
		p.expected("send, recv, copy, reduce, declare, round or rank")
	}
}

func (p *parser) reduce() {
	dst, n := p.span()
	p.expect("=")
	if p.accept("from") {
		peer, tag := p.peer()
		p.expect("op")
		p.builder.RecvReduce(peer, tag, dst, p.spanOf(n), n, IncomingFirst)
		return
	}
	left := p.spanOf(n)
	p.expect("op")
	if p.accept("from") {
		peer, tag := p.peer()
		p.builder.RecvReduce(peer, tag, dst, left, n, LocalFirst)
		return
	}
	p.builder.Reduce(dst, left, p.spanOf(n), n)
}
