package schedule

import (
	"fmt"
	"strings"
)

// Dump returns the schedule's encoding in hexadecimal, a field to a line, with
// each field's offset and meaning.
func (s *Schedule) Dump() string {
	d := dumper{data: s.Bytes()}
	h := s.header
	d.field(versionAt, "magic")
	d.field(2, "version %d", Version)
	d.field(1, "flags: reduces %t", s.reduces)
	d.field(1, "name length %d", len(h.Name))
	d.field(4, "rounds %d", s.rounds)
	d.field(8, "length %d", len(d.data))
	d.field(4, "rank %d", h.Rank)
	d.field(4, "ranks %d", h.Size)
	d.field(8, "elem %d", h.Elem)
	d.field(8, "scratch %d", s.scratch)
	d.field(4, "buffers %d", s.Buffers())
	d.field(len(h.Name), "name %q", h.Name)
	for step := s.First(); step.Kind() != End; step = step.Next() {
		d.step(step)
	}
	d.field(1, "%v", End)
	for i := 0; i < s.Buffers(); i++ {
		d.field(entryLen, "%v: length %d, written %t", Buffer(i), s.BufferLen(i), s.Writes(i))
	}
	d.field(checksumLen, "checksum")
	return d.text.String()
}

type dumper struct {
	text   strings.Builder
	data   []byte
	offset int
}

// field annotates the next n bytes, wrapping them at an operand's width.
func (d *dumper) field(n int, format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	for end := d.offset + n; d.offset < end; note = "" {
		row := d.data[d.offset:end]
		if len(row) > operandLen {
			row = row[:operandLen]
		}
		line := fmt.Sprintf("%6d  %-35s  %s", d.offset, fmt.Sprintf("% x", row), note)
		d.text.WriteString(strings.TrimRight(line, " ") + "\n")
		d.offset += len(row)
	}
}

func (d *dumper) step(step Step) {
	kind := step.Kind()
	d.field(1, "%v", step)
	if kind == EndRound {
		return
	}
	operand := func(role string, o Operand) { d.field(operandLen, "  %s %v, offset %d", role, o.Slot, o.Offset) }
	d.field(8, "  length %d", step.Len())
	if kind == Send {
		operand("src", step.Src())
	} else {
		operand("dst", step.Dst())
	}
	if kind.HasPeer() {
		d.field(4, "  peer %d", step.Peer())
		d.field(4, "  tag %d", step.Tag())
	}
	if kind.HasDst() && kind.HasSrc() {
		operand("src", step.Src())
	}
	switch kind {
	case Reduce:
		operand("src2", step.Src2())
	case RecvReduce:
		d.field(1, "  order %d", step.Order())
	}
}
