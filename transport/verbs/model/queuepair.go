package model

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/rondo-hpc/rondo/transport/verbs"
	"github.com/rondo-hpc/rondo/transport/verbs/mlx5"
)

// queuePair is the real driver, and the adapter's state for it.
type queuePair struct {
	*mlx5.QueuePair
	device *device
	mem    mlx5.QueuePairMemory

	peerPort, peer uint32 // zero until connected
	failed         bool

	rung, executed, freed  progress
	receivesRung, received uint16
}

func (d *device) NewQueuePair() (verbs.QueuePair, error) {
	f := d.fabric
	f.mu.Lock()
	defer f.mu.Unlock()
	f.counters.QueuePairs++
	longest := (2*unit + max(4+d.needs.Inline, unit) + block - 1) / block * block
	mem := mlx5.QueuePairMemory{
		Number:        0x120000 + uint32(f.counters.QueuePairs),
		Record:        make([]byte, 8),
		SendRing:      make([]byte, powerOfTwo(d.needs.Sends*longest)),
		ReceiveRing:   make([]byte, powerOfTwo(d.needs.Receives)*unit),
		ReceiveStride: unit,
		Register:      d.register,
	}
	binary.BigEndian.PutUint64(mem.Record, firstReceive<<32|firstBlock)
	driver, err := mlx5.NewQueuePair(mem)
	if err != nil {
		return nil, err
	}
	q := &queuePair{QueuePair: driver, device: d, mem: mem, receivesRung: firstReceive, received: firstReceive}
	if err := d.pin(0, q.size()); err != nil {
		return nil, err
	}
	start := progress{q: q, blocks: firstBlock}
	q.rung, q.executed, q.freed = start, start, start
	f.pairs[mem.Number] = q
	d.pairs++
	return q, nil
}

func (q *queuePair) size() int { return len(q.mem.SendRing) + len(q.mem.ReceiveRing) }

func (q *queuePair) MaxInline() int { return q.device.needs.Inline }

func (q *queuePair) Connect(address []byte, number uint32) error {
	q.device.fabric.mu.Lock()
	defer q.device.fabric.mu.Unlock()
	if len(address) != 4 || q.peerPort != 0 {
		return fmt.Errorf("queue pair %#x cannot connect to port %x: no such address, or connected already", q.Number(), address)
	}
	q.peerPort, q.peer = binary.BigEndian.Uint32(address), number
	return nil
}

func (q *queuePair) Ring() error {
	q.device.fabric.mu.Lock()
	defer q.device.fabric.mu.Unlock()
	if err := q.QueuePair.Ring(); err != nil {
		return err
	}
	return q.rang()
}

// rang is the adapter's answer to whatever the driver wrote.
func (q *queuePair) rang() error {
	if v := q.inspect(); v != "" {
		q.device.violate(v)
	}
	q.run()
	return q.device.err()
}

func (q *queuePair) inspect() Violation {
	d := q.device
	q.receivesRung = uint16(mlx5.LoadWord(q.mem.Record))
	if int(q.receivesRung-q.received) > d.needs.Receives {
		return ErrReceiveOverrun
	}
	record := mlx5.LoadWord(q.mem.Record[4:])
	if bytes.Equal(d.page, untouched) {
		if record != uint32(q.rung.blocks) {
			return ErrStaleRecord
		}
		return ""
	}
	last, v := q.readRegister()
	switch {
	case v != "":
		return v
	case q.peerPort == 0:
		return ErrNotConnected
	case record != uint32(last.index()+last.blocks()):
		return ErrStaleRecord
	}
	d.readRecord()
	if int(uint16(record)-q.freed.blocks) > len(q.mem.SendRing)/block {
		return ErrSendOverrun
	}
	for q.rung.blocks != uint16(record) {
		c := control(q.unit(q.rung.blocks, 0))
		if !c.wellFormed(q.rung.blocks, q.Number()) || c.blocks() > uint16(record)-q.rung.blocks {
			return ErrMalformed
		}
		q.rung.blocks += c.blocks()
		q.rung.requests++
	}
	if int(q.rung.requests-q.freed.requests) > d.needs.Sends {
		return ErrSendOverrun
	}
	return ""
}

// readRegister takes a doorbell or a BlueFlame copy out of the register, and
// returns the request in the ring that it names.
func (q *queuePair) readRegister() (control, Violation) {
	d := q.device
	half := d.page[d.next:]
	if bytes.Equal(half[:word], untouched[:word]) {
		if d.half > 0 && !bytes.Equal(half[:d.half], untouched[:d.half]) {
			return nil, ErrPartialBlock
		}
		return nil, ErrWrongHalf
	}
	head := control(half)
	written := word
	if bytes.Equal(half[word:unit], untouched[:word]) {
		d.fabric.counters.Doorbells++
	} else {
		d.fabric.counters.BlueFlames++
		d.fabric.counters.Blocks += int(head.blocks())
		if written = int(head.blocks()) * block; written == 0 || written > d.half {
			return nil, ErrMalformed
		}
	}
	for at := 0; at < written; at += word {
		got := half[at:][:word]
		switch {
		case bytes.Equal(got, q.unit(head.index(), at/unit)[at%unit:][:word]):
		case bytes.Equal(got, untouched[:word]):
			return nil, ErrPartialBlock
		case at < head.units()*unit: // the padding may differ
			return nil, ErrCopyDiffers
		}
	}
	last := control(q.unit(head.index(), 0))
	copy(half[:written], untouched)
	d.next ^= d.half
	if !bytes.Equal(d.page, untouched) {
		return nil, ErrInterleaved
	}
	return last, ""
}

// unit returns the n-th unit of the request that starts at a block.
func (q *queuePair) unit(index uint16, n int) []byte {
	return q.mem.SendRing[(int(index)*block+n*unit)&(len(q.mem.SendRing)-1):][:unit]
}

func (q *queuePair) Halt() error {
	q.device.fabric.mu.Lock()
	defer q.device.fabric.mu.Unlock()
	q.failed = true
	q.run()
	return nil
}

func (q *queuePair) Close() error {
	d := q.device
	d.fabric.mu.Lock()
	defer d.fabric.mu.Unlock()
	if d.fabric.pairs[q.Number()] == nil {
		return ErrLifetime
	}
	delete(d.fabric.pairs, q.Number())
	d.pairs--
	d.pinned -= pages(0, q.size())
	return nil
}
