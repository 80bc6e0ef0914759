package schedule

import (
	"encoding/binary"
	"strconv"
)

// A Slot names a buffer: the run's scratch, or one of the caller's.
type Slot uint32

// Scratch is memory that belongs to one run. It starts with arbitrary contents.
const Scratch Slot = 0

// Buffer returns the slot of the caller's i-th buffer.
func Buffer(i int) Slot {
	if uint(i) >= MaxBuffers {
		return MaxBuffers + 1 // a Builder refuses it; wrapping round might name a real slot
	}
	return Slot(i + 1)
}

// String returns "scratch", or "b0", "b1" and so on for the caller's buffers.
func (s Slot) String() string {
	if s == Scratch {
		return "scratch"
	}
	return "b" + strconv.FormatUint(uint64(s-1), 10)
}

// An Operand is where a step's bytes start.
type Operand struct {
	Slot   Slot
	Offset uint64
}

// Range formats the n bytes at o as the text form does: "b0[8:24]".
func (o Operand) Range(n uint64) string {
	return o.Slot.String() + "[" + strconv.FormatUint(o.Offset, 10) + ":" + strconv.FormatUint(o.Offset+n, 10) + "]"
}

// Kind is the first byte of a step.
type Kind uint8

// The five steps and the two delimiters.
const (
	Send       Kind = iota + 1 // Src goes to Peer
	Recv                       // Dst comes from Peer
	RecvReduce                 // Dst is Src combined with what comes from Peer
	Copy                       // Dst is Src
	Reduce                     // Dst is Src combined with Src2
	EndRound                   // ends every round
	End                        // ends the schedule
)

var kindNames = [...]string{"send", "recv", "recv-reduce", "copy", "reduce", "end of round", "end"}

func (k Kind) String() string {
	if k < Send || k > End {
		return "kind " + strconv.Itoa(int(k))
	}
	return kindNames[k-Send]
}

// HasPeer reports whether steps of this kind are transfers, with a Peer and a Tag.
func (k Kind) HasPeer() bool { return k >= Send && k <= RecvReduce }

// HasDst reports whether steps of this kind write a Dst.
func (k Kind) HasDst() bool { return k >= Recv && k <= Reduce }

// HasSrc reports whether steps of this kind read a Src.
func (k Kind) HasSrc() bool { return srcAt[k] != 0 }

// Reduces reports whether steps of this kind apply the operator.
func (k Kind) Reduces() bool { return k == RecvReduce || k == Reduce }

// Order says which operand of a RecvReduce is on the operator's left.
type Order uint8

// The two orders.
const (
	LocalFirst    Order = iota // dst = local op incoming
	IncomingFirst              // dst = incoming op local
)

// A Step is a schedule's own bytes, from one step on. They must not be written.
// An accessor has a meaning only for the kinds that have its field.
type Step []byte

// Kind returns what the step does.
func (s Step) Kind() Kind { return Kind(s[0]) }

// Next returns the following step or delimiter. End has none.
func (s Step) Next() Step { return s[stepLen[s[0]]:] }

// Len returns the length in bytes of each of the step's operands.
func (s Step) Len() uint64 { return binary.LittleEndian.Uint64(s[lenAt : lenAt+8]) }

// Peer returns the rank at the other end of a transfer.
func (s Step) Peer() int { return int(binary.LittleEndian.Uint32(s[peerAt : peerAt+4])) }

// Tag returns a transfer's tag.
func (s Step) Tag() uint32 { return binary.LittleEndian.Uint32(s[tagAt : tagAt+4]) }

// Dst returns the operand that the step writes.
func (s Step) Dst() Operand { return s.operand(dstAt) }

// Src returns the source of a Send or Copy, the local operand of a RecvReduce,
// or the left operand of a Reduce.
func (s Step) Src() Operand { return s.operand(int(srcAt[s[0]])) }

// Src2 returns the right operand of a Reduce.
func (s Step) Src2() Operand { return s.operand(src2At) }

// Order returns the operand order of a RecvReduce.
func (s Step) Order() Order { return Order(s[orderAt]) }

func (s Step) operand(at int) Operand {
	field := s[at : at+operandLen]
	return Operand{Slot(binary.LittleEndian.Uint32(field)), binary.LittleEndian.Uint64(field[4:])}
}

func (s Step) putOperand(at int, o Operand) {
	field := s[at : at+operandLen]
	binary.LittleEndian.PutUint32(field, uint32(o.Slot))
	binary.LittleEndian.PutUint64(field[4:], o.Offset)
}
