package schedule

import (
	"fmt"
	"strings"
)

// String returns the step as a line of the text form.
func (s Step) String() string {
	kind := s.Kind()
	var src, incoming string
	if kind.HasSrc() {
		src = s.Src().Range(s.Len())
	}
	if kind.HasPeer() {
		incoming = fmt.Sprint(s.Peer())
		if s.Tag() != 0 {
			incoming += fmt.Sprint(" tag ", s.Tag())
		}
	}
	switch kind {
	case Send:
		return "send " + src + " to " + incoming
	case Recv:
		return "recv " + s.Dst().Range(s.Len()) + " from " + incoming
	case Copy:
		return "copy " + s.Dst().Range(s.Len()) + " = " + src
	case Reduce, RecvReduce:
		left, right := src, "from "+incoming
		if kind == Reduce {
			right = s.Src2().Range(s.Len())
		} else if s.Order() == IncomingFirst {
			left, right = right, left
		}
		return "reduce " + s.Dst().Range(s.Len()) + " = " + left + " op " + right
	}
	return kind.String()
}

// String returns the schedule in the text form, as a job with only this rank's part.
func (s *Schedule) String() string { return Format([]*Schedule{s}) }

// Format returns the text form of some or all of a job's schedules. It skips nil ones.
func Format(job []*Schedule) string {
	var text strings.Builder
	var first *Schedule
	for _, s := range job {
		if s == nil {
			continue
		}
		h := s.header
		if first == nil {
			first = s
			fmt.Fprintf(&text, "schedule %q\nranks %d\n", h.Name, h.Size)
			if h.Elem != 0 {
				fmt.Fprintf(&text, "elem %d\n", h.Elem)
			}
		}
		fmt.Fprintf(&text, "\nrank %d\n", h.Rank)
		if h.Elem != first.header.Elem {
			fmt.Fprintf(&text, "  elem %d\n", h.Elem)
		}
		s.formatDeclarations(&text)
		s.formatRounds(&text)
	}
	return text.String()
}

// formatDeclarations writes only what the steps do not imply.
func (s *Schedule) formatDeclarations(text *strings.Builder) {
	var implied Builder
	for step := s.First(); step.Kind() != End; step = step.Next() {
		kind := step.Kind()
		if kind.HasDst() {
			implied.use(step.Dst(), step.Len(), step.Len() > 0)
		}
		if kind.HasSrc() {
			implied.use(step.Src(), step.Len(), false)
		}
		if kind == Reduce {
			implied.use(step.Src2(), step.Len(), false)
		}
	}
	need := &implied.draft
	if s.scratch > need.scratch {
		fmt.Fprintf(text, "  declare %v %d\n", Scratch, s.scratch)
	}
	for i := 0; i < s.Buffers(); i++ {
		unusedLast := i == s.Buffers()-1 && i >= need.Buffers()
		if s.Writes(i) && !need.Writes(i) {
			fmt.Fprintf(text, "  declare %v %d written\n", Buffer(i), s.BufferLen(i))
		} else if s.BufferLen(i) > need.BufferLen(i) || unusedLast {
			fmt.Fprintf(text, "  declare %v %d\n", Buffer(i), s.BufferLen(i))
		}
	}
}

func (s *Schedule) formatRounds(text *strings.Builder) {
	step := s.First()
	for round := 0; round < s.rounds; round++ {
		fmt.Fprintf(text, "  round %d\n", round)
		for ; step.Kind() != EndRound; step = step.Next() {
			fmt.Fprintf(text, "    %v\n", step)
		}
		step = step.Next()
	}
}
