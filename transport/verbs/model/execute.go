package model

import (
	"encoding/binary"

	"github.com/rondo-hpc/rondo/transport/verbs"
)

// The opcodes that the model executes. The transport never reads.
const (
	opWrite    = 0x08
	opWriteImm = 0x09
	opSend     = 0x0a
	opSendImm  = 0x0b

	maxUnits      = 63
	inlineFlag    = 1 << 31
	terminatorKey = 0x100
)

// control is a work request, from its control segment on.
type control []byte

func (c control) index() uint16   { return binary.BigEndian.Uint16(c[1:]) }
func (c control) opcode() uint8   { return c[3] }
func (c control) units() int      { return int(c[7]) }
func (c control) blocks() uint16  { return uint16(c.units()+3) / 4 }
func (c control) signalled() bool { return c[11]&0x08 != 0 }
func (c control) imm() uint32     { return binary.BigEndian.Uint32(c[12:]) }
func (c control) writes() bool    { return c.opcode() == opWrite || c.opcode() == opWriteImm }
func (c control) hasImm() bool    { return c.opcode() == opSendImm || c.opcode() == opWriteImm }

// headerUnits counts the control segment and any remote address.
func (c control) headerUnits() int {
	if c.writes() {
		return 2
	}
	return 1
}

func (c control) wellFormed(index uint16, number uint32) bool {
	return c[0] == 0 && c.index() == index && binary.BigEndian.Uint32(c[4:])>>8 == number &&
		c.headerUnits() <= c.units() && c.units() <= maxUnits &&
		c[8]|c[9]|c[10]|c[11]&^0x8a == 0 && (c.hasImm() || c.imm() == 0)
}

// run executes the requests that were rung, or after a failure flushes them all,
// signalled or not, and the receives too.
func (q *queuePair) run() {
	f := q.device.fabric
	for q.executed != q.rung && (q.failed || !f.held) && q.device.err() == nil {
		index := q.executed.blocks
		request := control(f.fetched[:control(q.unit(index, 0)).units()*unit])
		for n := range len(request) / unit {
			copy(request[n*unit:], q.unit(index, n))
		}
		q.executed.blocks += request.blocks()
		q.executed.requests++

		e := entry{kind: sent, opcode: request.opcode(), index: index, status: verbs.Flushed}
		if q.failed {
			f.counters.Flushed++
		} else {
			e.status = q.execute(request)
		}
		switch {
		case e.status != verbs.Success:
			e.kind, q.failed = requesterError, true
			q.complete(e)
		case request.signalled():
			f.counters.Signalled++
			q.complete(e)
		}
	}
	for q.failed && q.received != q.receivesRung && q.device.err() == nil {
		f.counters.Flushed++
		q.finishReceive(entry{kind: responderError, status: verbs.Flushed})
	}
}

func (q *queuePair) execute(request control) verbs.Status {
	f := q.device.fabric
	if status := f.injected; status != verbs.Success {
		f.injected = verbs.Success
		return status
	}
	if request.opcode() < opWrite || request.opcode() > opSendImm {
		return verbs.LocalOperation
	}
	payload, status := q.gather(request[request.headerUnits()*unit:])
	peer := f.pairs[q.peer]
	switch {
	case status != verbs.Success:
		return status
	case len(payload) > f.options.MaxMessage:
		return verbs.LocalLength
	case peer == nil || peer.failed || peer.device.port != q.peerPort || peer.peer != q.Number():
		return verbs.RetriesExhausted
	case request.opcode() != opWrite && peer.received == peer.receivesRung:
		return verbs.ReceiverNotReady // an adapter would retry, and hide the stall
	case request.writes():
		f.counters.Writes++
		status = peer.acceptWrite(request, payload)
	default:
		f.counters.Sends++
		status = peer.acceptSend(request, payload)
	}
	if status != verbs.Success {
		peer.failed = true
		peer.run()
	}
	return status
}

// gather returns the payload of a request's one inline or data segment.
func (q *queuePair) gather(segment []byte) ([]byte, verbs.Status) {
	if len(segment) == 0 {
		return nil, verbs.Success
	}
	length := binary.BigEndian.Uint32(segment)
	if n := int(length &^ inlineFlag); length&inlineFlag != 0 {
		if n > q.MaxInline() || (4+n+unit-1)/unit*unit != len(segment) {
			return nil, verbs.LocalOperation
		}
		return segment[4:][:n], verbs.Success
	}
	if len(segment) != unit {
		return nil, verbs.LocalOperation
	}
	if payload := q.device.resolveSegment(segment, false); payload != nil {
		return payload, verbs.Success
	}
	return nil, verbs.LocalProtection
}

func (d *device) resolveSegment(segment []byte, write bool) []byte {
	length := uint64(binary.BigEndian.Uint32(segment))
	if length == 0 {
		length = 1 << 31
	}
	return d.resolve(binary.BigEndian.Uint32(segment[4:]), binary.BigEndian.Uint64(segment[8:]), length, write)
}

// acceptWrite and acceptSend return the status for the requester.
func (q *queuePair) acceptWrite(request control, payload []byte) verbs.Status {
	if len(payload) > 0 {
		key, address := binary.BigEndian.Uint32(request[24:])^remoteBit, binary.BigEndian.Uint64(request[16:])
		target := q.device.resolve(key, address, uint64(len(payload)), true)
		if target == nil {
			return verbs.RemoteAccess
		}
		copy(target, payload)
	}
	if request.hasImm() {
		q.finishReceive(entry{kind: gotWriteImm, imm: request.imm(), length: uint32(len(payload))})
	}
	return verbs.Success
}

func (q *queuePair) acceptSend(request control, payload []byte) verbs.Status {
	d, ring := q.device, q.mem.ReceiveRing
	var target []byte
	if segment := ring[int(q.received)*unit&(len(ring)-1):]; binary.BigEndian.Uint32(segment[4:]) != terminatorKey {
		if target = d.resolveSegment(segment, true); target == nil {
			q.finishReceive(entry{kind: responderError, status: verbs.LocalProtection})
			return verbs.RemoteOperation
		}
	}
	if len(payload) > len(target) {
		q.finishReceive(entry{kind: responderError, status: verbs.LocalLength})
		return verbs.RemoteInvalidRequest
	}
	e := entry{kind: gotSend, imm: request.imm(), length: uint32(len(payload))}
	if request.hasImm() {
		e.kind = gotSendImm
	}
	if 0 < len(payload) && len(payload) <= d.entries.EntrySize/2 {
		d.fabric.counters.Scattered++
		e.payload = payload
	} else {
		copy(target, payload)
	}
	q.finishReceive(e)
	return verbs.Success
}

func (q *queuePair) finishReceive(e entry) {
	e.index = q.received
	q.received++
	q.complete(e)
}
