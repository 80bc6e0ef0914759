package model

import (
	"encoding/binary"

	"github.com/rondo-hpc/rondo/transport/verbs"
	"github.com/rondo-hpc/rondo/transport/verbs/mlx5"
)

// The kinds of completion entry.
const (
	sent           = 0
	gotWriteImm    = 1
	gotSend        = 2
	gotSendImm     = 3
	requesterError = 13
	responderError = 14
	invalid        = 15

	countMask   = 1<<24 - 1
	armDoorbell = 0x20
	vendorCode  = 0x77
)

// completionQueue is the adapter's side of one.
type completionQueue struct {
	entries            mlx5.CompletionQueueMemory
	frees              []progress // what consuming each entry gives back
	produced, consumed uint32
	armed              bool
	events             uint32
}

// progress is how far a send queue had come at a completion.
type progress struct {
	q                *queuePair
	blocks, requests uint16
}

// entry is a completion entry's fields.
type entry struct {
	kind, opcode uint8
	index        uint16
	imm, length  uint32
	status       verbs.Status
	payload      []byte // to scatter
}

func (d *device) createCompletionQueue() mlx5.CompletionQueueMemory {
	size, count := 64, powerOfTwo(d.needs.Completions)
	if d.fabric.options.WideEntries {
		size = 128
	}
	d.entries = mlx5.CompletionQueueMemory{Number: d.port, Record: make([]byte, 8), Ring: make([]byte, count*size), EntrySize: size, UAR: make([]byte, 64)}
	for end := size; end <= count*size; end += size {
		d.entries.Ring[end-1] = invalid << 4
	}
	d.frees, d.produced, d.consumed = make([]progress, count), firstCompletion, firstCompletion
	mlx5.StoreWord(d.entries.Record, firstCompletion)
	return d.entries
}

// readRecord learns which entries the driver has consumed. Only then may it use
// the send queue space that they stand for.
func (d *device) readRecord() {
	record := mlx5.LoadWord(d.entries.Record)
	if record > countMask || (record-d.consumed)&countMask > d.produced-d.consumed {
		d.violate(ErrStaleRecord)
		return
	}
	for ; d.consumed&countMask != record; d.consumed++ {
		if p := d.frees[d.consumed%uint32(len(d.frees))]; p.q != nil {
			p.q.freed = p
		}
	}
}

// complete writes an entry for q, its last word last.
func (q *queuePair) complete(e entry) {
	d := q.device
	count, size := uint32(len(d.frees)), uint32(d.entries.EntrySize)
	if d.readRecord(); d.produced-d.consumed == count {
		d.violate(ErrCompletionOverrun)
		return
	}
	d.frees[d.produced%count] = progress{}
	if e.kind == sent || e.kind == requesterError {
		d.frees[d.produced%count] = q.executed
	}
	slot := d.entries.Ring[d.produced%count*size:][:size]
	clear(slot[:size-4])
	fields := slot[size-64:]
	binary.BigEndian.PutUint32(fields[36:], e.imm)
	binary.BigEndian.PutUint32(fields[44:], e.length)
	binary.BigEndian.PutUint32(fields[56:], uint32(e.opcode)<<24|q.Number())
	if e.status != verbs.Success {
		fields[54], fields[55] = vendorCode, syndrome(e.status)
	}
	last := uint32(e.index)<<16 | uint32(e.kind)<<4 | d.produced/count&1
	switch {
	case len(e.payload) > 32:
		copy(slot, e.payload)
		last |= 0x08
	case len(e.payload) > 0:
		copy(fields, e.payload)
		last |= 0x04
	}
	mlx5.StoreWord(fields[60:], last)
	d.produced++
	d.notify()
}

func syndrome(status verbs.Status) byte {
	for code, meaning := range mlx5.Syndromes {
		if meaning == status {
			return code
		}
	}
	return 0xff
}

// armRang checks an arming doorbell.
func (d *device) armRang() {
	d.readRecord()
	doorbell := d.entries.UAR[armDoorbell:][:word]
	want := d.events&3<<28 | d.consumed&countMask
	if binary.BigEndian.Uint64(doorbell) != uint64(want)<<32|uint64(d.port) || mlx5.LoadWord(d.entries.Record[4:]) != want {
		d.violate(ErrBadArm)
	}
	clear(doorbell)
	d.armed = true
	if d.produced != d.consumed {
		d.notify()
	}
}

// notify does the work of the completion channel and of its reader.
func (d *device) notify() {
	if d.armed {
		d.armed = false
		d.events++
		d.cq.Notified()
		d.needs.Wake()
	}
}
