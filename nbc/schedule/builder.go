package schedule

import "encoding/binary"

// A Builder makes schedules. Call Reset, add steps, end each round with
// EndRound, then call Build. The lengths of buffers and scratch are worked out
// from the steps. The first mistake is remembered, and Build returns it.
//
// Steps of a round must be independent: none may write what another reads or
// writes. That, and whatever involves other ranks, is for package check.
type Builder struct {
	draft      Schedule // lacks the final End
	steps      int
	roundStart int // steps before this round
	err        *Error
}

// Reset starts a new schedule, keeping the builder's memory.
func (b *Builder) Reset(h Header) {
	d := &b.draft
	d.header, d.scratch, d.rounds, d.reduces = h, 0, 0, false
	d.steps, d.table = d.steps[:0], d.table[:0]
	b.steps, b.roundStart, b.err = 0, 0, h.check()
}

// Send sends the n bytes at src to peer. Transfers with the same sender,
// receiver and tag match first in, first out. An empty one is still a message.
func (b *Builder) Send(peer int, tag uint32, src Operand, n uint64) {
	b.use(src, n, false)
	b.transfer(Send, peer, tag, src, n)
}

// Recv receives n bytes from peer into dst.
func (b *Builder) Recv(peer int, tag uint32, dst Operand, n uint64) {
	b.use(dst, n, n > 0)
	b.transfer(Recv, peer, tag, dst, n)
}

// RecvReduce receives n bytes from peer, combines them with local and stores
// the result at dst, which may be local itself.
func (b *Builder) RecvReduce(peer int, tag uint32, dst, local Operand, n uint64, order Order) {
	b.use(dst, n, n > 0)
	b.use(local, n, false)
	b.note(b.draft.header.checkReduction(dst, local, n))
	b.note(checkOrder(order))
	if step := b.transfer(RecvReduce, peer, tag, dst, n); step != nil {
		step.putOperand(int(srcAt[RecvReduce]), local)
		step[orderAt] = byte(order)
		b.draft.reduces = true
	}
}

// Copy copies n bytes from src to dst. A copy of nothing, or onto itself, is dropped.
func (b *Builder) Copy(dst, src Operand, n uint64) {
	if n == 0 || dst == src {
		return
	}
	b.use(dst, n, true)
	b.use(src, n, false)
	b.note(checkCopy(dst, src, n))
	if step := b.add(Copy, dst, n); step != nil {
		step.putOperand(int(srcAt[Copy]), src)
	}
}

// Reduce stores left op right at dst, which may be either of them. A reduction
// of nothing is dropped.
func (b *Builder) Reduce(dst, left, right Operand, n uint64) {
	if n == 0 {
		return
	}
	b.use(dst, n, true)
	b.use(left, n, false)
	b.use(right, n, false)
	b.note(b.draft.header.checkReduction(dst, left, n))
	b.note(b.draft.header.checkReduction(dst, right, n))
	if step := b.add(Reduce, dst, n); step != nil {
		step.putOperand(int(srcAt[Reduce]), left)
		step.putOperand(src2At, right)
		b.draft.reduces = true
	}
}

// Declare asks for at least n bytes in a slot, and for leave to write it, even
// if the steps need less.
func (b *Builder) Declare(slot Slot, n uint64, written bool) { b.use(Operand{Slot: slot}, n, written) }

// EndRound ends a round: later steps start when all of its steps are done.
// An empty round is dropped.
func (b *Builder) EndRound() {
	if b.steps > b.roundStart {
		b.draft.steps = append(b.draft.steps, byte(EndRound))
		b.draft.rounds++
		b.roundStart = b.steps
	}
}

// Failed reports whether there has been a mistake, after which adding steps is in vain.
func (b *Builder) Failed() bool { return b.err != nil }

// Build ends the last round and returns the schedule, or the first mistake as an *Error.
func (b *Builder) Build() (*Schedule, error) {
	s := new(Schedule)
	if err := b.BuildInto(s); err != nil {
		return nil, err
	}
	return s, nil
}

// BuildInto is Build reusing the memory of s, which nothing else may be using.
// On an error, s is unchanged.
func (b *Builder) BuildInto(s *Schedule) error {
	if b.err != nil {
		return b.err
	}
	d := &b.draft
	if d.header.Size == 0 {
		return errorAt(ErrInvalid, sizeAt, "no header: call Reset first")
	}
	b.EndRound()
	s.header, s.scratch, s.rounds, s.reduces = d.header, d.scratch, d.rounds, d.reduces

	// One block holds the steps and then the table.
	block := s.steps[:0]
	if need := len(d.steps) + 1 + len(d.table); cap(block) < need {
		block = make(Step, 0, need)
	}
	s.steps = append(append(block, d.steps...), byte(End))
	s.table = append(table(s.steps[len(s.steps):]), d.table...)
	return nil
}

// note remembers the first mistake, at the step being added.
func (b *Builder) note(err *Error) {
	if err != nil {
		b.fail(err)
	}
}

func (b *Builder) fail(err *Error) {
	if d := &b.draft; b.err == nil {
		b.err = err.in(d.rounds, b.steps-b.roundStart, headerLen+len(d.header.Name)+len(d.steps))
	}
}

// use makes room for an operand in its buffer.
func (b *Builder) use(o Operand, n uint64, written bool) {
	d, end := &b.draft, o.Offset+n
	switch {
	case o.Slot == Scratch:
		if !o.fits(n, MaxScratch) {
			b.fail(errorAt(ErrLimit, 0, "%d bytes at offset %d of scratch; it has at most %d", n, o.Offset, uint64(MaxScratch)))
		} else if end > d.scratch {
			d.scratch = end
		}
	case o.Slot > MaxBuffers:
		b.fail(errorAt(ErrLimit, 0, "buffers are numbered from 0 to %d", MaxBuffers-1))
	case !o.fits(n, MaxBufferLen):
		b.fail(errorAt(ErrLimit, 0, "%d bytes at offset %d of %v; a buffer has at most %d", n, o.Offset, o.Slot, uint64(MaxBufferLen)))
	default:
		for len(d.table) < int(o.Slot)*entryLen {
			d.table = append(d.table, 0, 0, 0, 0, 0, 0, 0, 0, 0)
		}
		e := d.table.entry(int(o.Slot) - 1)
		if end > e.length() {
			binary.LittleEndian.PutUint64(e, end)
		}
		if written {
			e[writtenAt] = 1
		}
	}
}

func (b *Builder) transfer(kind Kind, peer int, tag uint32, first Operand, n uint64) Step {
	b.note(b.draft.header.checkPeer(peer))
	step := b.add(kind, first, n)
	if step != nil {
		binary.LittleEndian.PutUint32(step[peerAt:], uint32(peer))
		binary.LittleEndian.PutUint32(step[tagAt:], tag)
	}
	return step
}

// add appends a step, fills in the fields that all kinds have and returns it.
// After a mistake it returns nil.
func (b *Builder) add(kind Kind, first Operand, n uint64) Step {
	if b.steps == MaxSteps && b.err == nil {
		b.fail(errorAt(ErrLimit, 0, "more than %d steps", MaxSteps))
	}
	if b.err != nil {
		return nil
	}
	d := &b.draft
	start := len(d.steps)
	end := start + int(stepLen[kind])
	if end > cap(d.steps) {
		d.steps = append(make(Step, 0, 2*start+256), d.steps...)
	}
	d.steps = d.steps[:end]
	b.steps++

	step := d.steps[start:]
	step[0] = byte(kind)
	binary.LittleEndian.PutUint64(step[lenAt:], n)
	step.putOperand(dstAt, first)
	return step
}
