package schedule

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// Validate checks that data is exactly one valid schedule. It takes time in
// proportion to the length of data, which may start at any address, and
// allocates nothing unless it fails. A failure is an *Error.
func Validate(data []byte) error {
	var s Schedule
	if err := s.view(data); err != nil {
		return err
	}
	return nil
}

// Decode validates one schedule and returns it. It does not keep data.
func Decode(data []byte) (*Schedule, error) {
	s, err := decode(data)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func decode(data []byte) (*Schedule, *Error) {
	if err := checkFraming(data); err != nil {
		return nil, err
	}
	// It is the copy that is validated, in case data is a mapped file that changes.
	own := append([]byte(nil), data...)
	s := new(Schedule)
	if err := s.view(own); err != nil {
		return nil, err
	}
	s.header.Name = string(own[headerLen : headerLen+int(own[nameLenAt])])
	return s, nil
}

// view validates data and points s at it, leaving out the name.
func (s *Schedule) view(data []byte) *Error {
	if err := checkFraming(data); err != nil {
		return err
	}
	end := len(data) - checksumLen
	if stored, actual := binary.LittleEndian.Uint32(data[end:]), checksum(data[:end]); stored != actual {
		return errorAt(ErrCorrupt, end, "the checksum is %08x, but the bytes give %08x", stored, actual)
	}
	if err := s.viewHeader(data[:end]); err != nil {
		return err
	}
	tableAt := end - len(s.table)
	if err := s.table.check(tableAt); err != nil {
		return err
	}
	return s.checkSteps(tableAt - len(s.steps))
}

// checkFraming checks the magic, version and length, without reading further
// unless one of them is wrong.
func checkFraming(data []byte) *Error {
	if !startsLikeEncoding(data) {
		return errorAt(ErrNotSchedule, 0, "it does not start with the bytes % x", magic)
	}
	if len(data) >= flagsAt {
		if version := binary.LittleEndian.Uint16(data[versionAt:]); version > Version {
			return errorAt(ErrVersion, versionAt, "it has version %d, and this Rondo reads only version %d", version, Version)
		} else if version == 0 {
			return errorAt(ErrCorrupt, versionAt, "there is no version 0")
		}
	}
	if len(data) > MaxBytes {
		return errorAt(ErrLimit, MaxBytes, "%d bytes; the most is %d", len(data), MaxBytes)
	}
	if len(data) < minLen {
		return errorAt(ErrTruncated, len(data), "it ends here, and the shortest schedule has %d bytes", minLen)
	}
	switch stated := statedLen(data); {
	case stated == uint64(len(data)):
		return nil
	case stated > MaxBytes || stated < minLen || onlyLengthChanged(data):
		return errorAt(ErrCorrupt, lengthAt, "its length is given as %d bytes, but is %d", stated, len(data))
	case stated > uint64(len(data)):
		return errorAt(ErrTruncated, len(data), "it ends here, but should have %d bytes", stated)
	default:
		return errorAt(ErrCorrupt, int(stated), "it should end here, but has %d bytes", len(data))
	}
}

// startsLikeEncoding is also true of a start that is cut short.
func startsLikeEncoding(data []byte) bool {
	return bytes.HasPrefix(data, []byte(magic)) || bytes.HasPrefix([]byte(magic), data)
}

func statedLen(data []byte) uint64 { return binary.LittleEndian.Uint64(data[lengthAt:]) }

// onlyLengthChanged tells a damaged length field from a file that was cut short.
func onlyLengthChanged(data []byte) bool {
	var head [lengthAt + 8]byte
	copy(head[:], data)
	binary.LittleEndian.PutUint64(head[lengthAt:], uint64(len(data)))
	end := len(data) - checksumLen
	return crc32.Update(checksum(head[:]), crc32.IEEETable, data[len(head):end]) == binary.LittleEndian.Uint32(data[end:])
}

// viewHeader reads the header, and with it finds the steps and the table in body.
func (s *Schedule) viewHeader(body []byte) *Error {
	for _, field := range [...]struct {
		at    int
		limit uint32
		what  string
	}{{sizeAt, MaxRanks, "ranks"}, {buffersAt, MaxBuffers, "buffers"}, {roundsAt, MaxSteps, "rounds"}} {
		if n := binary.LittleEndian.Uint32(body[field.at:]); n > field.limit {
			return errorAt(ErrLimit, field.at, "%d %s; the most is %d", n, field.what, field.limit)
		}
	}
	count := func(at int) int { return int(binary.LittleEndian.Uint32(body[at:])) }
	s.header = Header{Rank: count(rankAt), Size: count(sizeAt), Elem: binary.LittleEndian.Uint64(body[elemAt:])}
	s.scratch = binary.LittleEndian.Uint64(body[scratchAt:])
	s.rounds = count(roundsAt)
	s.reduces = body[flagsAt] == flagReduces

	stepsAt, tableAt := headerLen+int(body[nameLenAt]), len(body)-count(buffersAt)*entryLen
	switch {
	case body[flagsAt]&^flagReduces != 0:
		return errorAt(ErrInvalid, flagsAt, "unknown flags %#02x", body[flagsAt])
	case s.scratch > MaxScratch:
		return errorAt(ErrLimit, scratchAt, "%d bytes of scratch; the most is %d", s.scratch, uint64(MaxScratch))
	case stepsAt >= tableAt:
		return errorAt(ErrInvalid, buffersAt, "the name and %d buffers leave no room for steps", count(buffersAt))
	}
	s.steps, s.table = body[stepsAt:tableAt], body[tableAt:]
	return s.header.check()
}

func (t table) check(offset int) *Error {
	for i := 0; i < t.count(); i++ {
		switch e := t.entry(i); {
		case e.length() > MaxBufferLen:
			return errorAt(ErrLimit, offset+i*entryLen, "%d bytes in %v; the most is %d", e.length(), Buffer(i), uint64(MaxBufferLen))
		case e[writtenAt] > 1:
			return errorAt(ErrInvalid, offset+i*entryLen+writtenAt, "unknown flags %#02x for %v", e[writtenAt], Buffer(i))
		}
	}
	return nil
}

// checkSteps walks the steps, which start at offset in the encoding.
func (s *Schedule) checkSteps(offset int) *Error {
	var round, index, total int
	reduces := false
	for step := s.steps; ; step = step.Next() {
		var err *Error
		switch {
		case len(step) == 0 || len(step) < int(stepLen[step[0]]):
			err = invalidStep("the steps run into the buffer table")
		case step.Kind() == End && index == 0 && len(step) == 1:
			return s.checkSummary(round, reduces)
		case step.Kind() == End:
			err = invalidStep("the end marker must come last, after a finished round")
		case step.Kind() == EndRound && index == 0:
			err = invalidStep("empty round")
		case step.Kind() == EndRound:
			round, index = round+1, 0
			continue
		case total == MaxSteps:
			err = errorAt(ErrLimit, 0, "more than %d steps", MaxSteps)
		default:
			err = s.checkStep(step)
		}
		if err != nil {
			return err.in(round, index, offset+len(s.steps)-len(step))
		}
		reduces = reduces || step.Kind().Reduces()
		index++
		total++
	}
}

func (s *Schedule) checkSummary(rounds int, reduces bool) *Error {
	switch {
	case rounds != s.rounds:
		return errorAt(ErrInvalid, roundsAt, "the header counts %d rounds, but there are %d", s.rounds, rounds)
	case reduces != s.reduces:
		return errorAt(ErrInvalid, flagsAt, "the reduction flag is %t, but the steps make it %t", s.reduces, reduces)
	}
	return nil
}

func (s *Schedule) checkStep(step Step) *Error {
	if stepLen[step[0]] == 0 {
		return invalidStep("unknown step %v", step.Kind())
	}
	kind, n := step.Kind(), step.Len()
	if kind.HasPeer() {
		if err := s.header.checkPeer(step.Peer()); err != nil {
			return err
		}
	} else if n == 0 {
		return invalidStep("empty %v", kind)
	}
	if kind.HasDst() {
		if err := s.checkOperand(step.Dst(), n, n > 0); err != nil {
			return err
		}
	}
	if kind.HasSrc() {
		if err := s.checkOperand(step.Src(), n, false); err != nil {
			return err
		}
	}
	switch kind {
	case Copy:
		return checkCopy(step.Dst(), step.Src(), n)
	case RecvReduce:
		if err := checkOrder(step.Order()); err != nil {
			return err
		}
	case Reduce:
		if err := s.checkOperand(step.Src2(), n, false); err != nil {
			return err
		}
		if err := s.header.checkReduction(step.Dst(), step.Src2(), n); err != nil {
			return err
		}
	default:
		return nil
	}
	return s.header.checkReduction(step.Dst(), step.Src(), n)
}

func (s *Schedule) checkOperand(o Operand, n uint64, written bool) *Error {
	limit := s.scratch
	if o.Slot != Scratch {
		if o.Slot > Slot(s.Buffers()) {
			return invalidStep("%v is not among the %d buffers", o.Slot, s.Buffers())
		}
		e := s.table.entry(int(o.Slot) - 1)
		if written && !e.written() {
			return invalidStep("%v is not marked as written", o.Slot)
		}
		limit = e.length()
	}
	if !o.fits(n, limit) {
		return invalidStep("%d bytes at offset %d lie outside %v, which has %d", n, o.Offset, o.Slot, limit)
	}
	return nil
}
