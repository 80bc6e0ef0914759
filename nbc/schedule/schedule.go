package schedule

import (
	"encoding/binary"
	"hash/crc32"
)

// A Header says whose schedule this is.
type Header struct {
	Name       string // the collective's name, the same on all ranks
	Rank, Size int
	Elem       uint64 // bytes per element of reductions; may be 0 if there are none
}

// A Schedule is one rank's part in a collective. It is always valid: run on
// buffers of the lengths that it states, no step reaches outside them. It is
// immutable and safe for concurrent use, unless it is passed to BuildInto.
//
// The zero Schedule has no steps and a Size of 0, so it belongs to no job.
type Schedule struct {
	header  Header
	scratch uint64
	rounds  int
	reduces bool
	steps   Step // up to and including End
	table   table
}

// Header returns the schedule's name, rank, job size and element size.
func (s *Schedule) Header() Header { return s.header }

// Buffers returns how many buffers the caller must pass.
func (s *Schedule) Buffers() int { return s.table.count() }

// BufferLen returns the least length in bytes of the caller's i-th buffer.
// It is 0 from Buffers() on.
func (s *Schedule) BufferLen(i int) uint64 {
	if i >= s.table.count() {
		return 0
	}
	return s.table.entry(i).length()
}

// Writes reports whether the schedule may write the caller's i-th buffer.
func (s *Schedule) Writes(i int) bool { return i < s.table.count() && s.table.entry(i).written() }

// ScratchLen returns how many bytes of scratch a run needs.
func (s *Schedule) ScratchLen() uint64 { return s.scratch }

// Reduces reports whether any step applies the operator.
func (s *Schedule) Reduces() bool { return s.reduces }

// Rounds returns the number of rounds.
func (s *Schedule) Rounds() int { return s.rounds }

// First returns the first step, which is End if there are no rounds.
func (s *Schedule) First() Step {
	if len(s.steps) == 0 {
		return noSteps
	}
	return s.steps
}

var noSteps = Step{byte(End)}

// EncodedLen returns len(s.Bytes()), without the cost of making them.
func (s *Schedule) EncodedLen() int {
	return headerLen + len(s.header.Name) + len(s.First()) + len(s.table) + checksumLen
}

// Bytes returns a new copy of the schedule's encoding, for storing. Only here
// is the checksum computed: a schedule that is just built and run has none.
func (s *Schedule) Bytes() []byte {
	data := make([]byte, headerLen, s.EncodedLen())
	copy(data, magic)
	binary.LittleEndian.PutUint16(data[versionAt:], Version)
	if s.reduces {
		data[flagsAt] = flagReduces
	}
	data[nameLenAt] = byte(len(s.header.Name))
	binary.LittleEndian.PutUint32(data[roundsAt:], uint32(s.rounds))
	binary.LittleEndian.PutUint64(data[lengthAt:], uint64(s.EncodedLen()))
	binary.LittleEndian.PutUint32(data[rankAt:], uint32(s.header.Rank))
	binary.LittleEndian.PutUint32(data[sizeAt:], uint32(s.header.Size))
	binary.LittleEndian.PutUint64(data[elemAt:], s.header.Elem)
	binary.LittleEndian.PutUint64(data[scratchAt:], s.scratch)
	binary.LittleEndian.PutUint32(data[buffersAt:], uint32(s.Buffers()))
	data = append(data, s.header.Name...)
	data = append(data, s.First()...)
	data = append(data, s.table...)

	var sum [checksumLen]byte
	binary.LittleEndian.PutUint32(sum[:], checksum(data))
	return append(data, sum[:]...)
}

// checksum is the CRC-32 of gzip and PNG, which every language has to hand.
func checksum(data []byte) uint32 { return crc32.ChecksumIEEE(data) }

// A table holds an entry for each of the caller's buffers.
type table []byte

func (t table) count() int        { return len(t) / entryLen }
func (t table) entry(i int) entry { return entry(t[i*entryLen : i*entryLen+entryLen]) }

type entry []byte

func (e entry) length() uint64 { return binary.LittleEndian.Uint64(e) }
func (e entry) written() bool  { return e[writtenAt] != 0 }
