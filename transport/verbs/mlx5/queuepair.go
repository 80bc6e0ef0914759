package mlx5

import (
	"encoding/binary"
	"fmt"

	"github.com/rondo-hpc/rondo/transport/verbs"
)

// QueuePairMemory is what struct mlx5dv_qp describes.
type QueuePairMemory struct {
	Number        uint32 // ibv_qp.qp_num
	Record        []byte // dbrec, 8 bytes
	SendRing      []byte // sq.buf, sq.wqe_cnt blocks
	ReceiveRing   []byte // rq.buf, rq.wqe_cnt strides
	ReceiveStride int    // rq.stride
	Register      *Register
}

// QueuePair has the posting methods of verbs.QueuePair. As there, the caller
// keeps its unfinished requests, their segments and their inline bytes within
// the capacities that the queue pair was created with.
type QueuePair struct {
	mem QueuePairMemory

	producer  uint32 // blocks posted
	queued    uint32 // requests since the last Ring
	last      uint32 // offset of the newest request
	lastUnits uint32

	receives, receivesRung uint32
}

// NewQueuePair takes over a queue pair, at the counts that its record shows.
func NewQueuePair(mem QueuePairMemory) (*QueuePair, error) {
	switch {
	case len(mem.Record) < 8 || !aligned(mem.Record):
		return nil, fmt.Errorf("mlx5: %d bytes are not an aligned doorbell record", len(mem.Record))
	case !isRing(mem.SendRing, BlockSize):
		return nil, fmt.Errorf("mlx5: %d bytes are not a send ring", len(mem.SendRing))
	case mem.ReceiveStride < unit || !isRing(mem.ReceiveRing, mem.ReceiveStride):
		return nil, fmt.Errorf("mlx5: %d bytes are not a receive ring of stride %d", len(mem.ReceiveRing), mem.ReceiveStride)
	}
	receives := binary.BigEndian.Uint32(mem.Record)
	return &QueuePair{mem: mem, producer: binary.BigEndian.Uint32(mem.Record[4:]), receives: receives, receivesRung: receives}, nil
}

// Number returns the queue pair's number.
func (q *QueuePair) Number() uint32 { return q.mem.Number }

// Post writes a work request into the send ring: a control segment, a remote
// address unless it is a send, then inline bytes or data segments. It may run
// past the ring's end and go on at the start.
func (q *QueuePair) Post(r *verbs.Request) (index uint16) {
	ring := q.mem.SendRing
	mask := uint32(len(ring) - 1)
	start := q.producer * BlockSize & mask
	block := (*[BlockSize]byte)(ring[start:])

	size := uint32(unit)
	if r.Op != verbs.Send && r.Op != verbs.SendImm {
		binary.BigEndian.PutUint64(block[16:], r.RemoteAddr)
		binary.BigEndian.PutUint64(block[24:], uint64(r.RemoteKey)<<32)
		size += unit
	}
	if n := uint32(len(r.Inline)); n > 0 {
		binary.BigEndian.PutUint32(block[size:], inlineFlag|n)
		if done := copy(ring[start+size+4:], r.Inline); done < len(r.Inline) {
			copy(ring, r.Inline[done:])
		}
		size += (4 + n + unit - 1) &^ (unit - 1)
	}
	for _, s := range r.Segments {
		if s.Length > 0 { // to the device, zero means 2 GiB
			putSegment(ring[(start+size)&mask:], s)
			size += unit
		}
	}

	index = uint16(q.producer)
	tail := uint64(controlFlags[r.Flags&7]) << 32
	if r.Op == verbs.SendImm || r.Op == verbs.WriteImm {
		tail |= uint64(r.Imm)
	}
	binary.BigEndian.PutUint64(block[0:], uint64(uint32(index)<<8|opcodes[r.Op])<<32|uint64(q.mem.Number<<8|size/unit))
	binary.BigEndian.PutUint64(block[8:], tail)

	q.producer += (size + BlockSize - 1) / BlockSize
	q.queued++
	q.last, q.lastUnits = start, size/unit
	return index
}

// PostReceive writes a receive into the receive ring.
func (q *QueuePair) PostReceive(into ...verbs.Segment) {
	stride := uint32(q.mem.ReceiveStride)
	rest := q.mem.ReceiveRing[q.receives*stride&uint32(len(q.mem.ReceiveRing)-1):][:stride]
	for _, s := range into {
		if s.Length > 0 {
			putSegment(rest, s)
			rest = rest[unit:]
		}
	}
	if len(rest) > 0 {
		putSegment(rest, verbs.Segment{Key: terminatorKey})
	}
	q.receives++
}

func putSegment(b []byte, s verbs.Segment) {
	binary.BigEndian.PutUint64(b[8:], s.Addr)
	binary.BigEndian.PutUint64(b, uint64(s.Length)<<32|uint64(s.Key))
}

// Ring publishes what was posted. A lone request that fits goes through the
// register whole, which saves the device a read across the bus. Otherwise the
// register gets the first word of the last request. The error is always nil.
func (q *QueuePair) Ring() error {
	if q.receives != q.receivesRung {
		q.receivesRung = q.receives
		writeBarrier()
		StoreWord(q.mem.Record, q.receives&0xffff)
	}
	if q.queued == 0 {
		return nil
	}
	r := q.mem.Register
	var blocks uint32
	if q.queued == 1 && 1 < q.lastUnits && q.lastUnits <= r.units {
		blocks = (q.lastUnits*unit + BlockSize - 1) / BlockSize
	}
	q.queued = 0

	if !r.dedicated {
		r.mu.Lock()
		defer r.mu.Unlock()
	}
	push(&q.mem.Record[4], &r.mem[r.toggle], &q.mem.SendRing[0], q.producer&0xffff, q.last, uint32(len(q.mem.SendRing)-1), blocks)
	r.toggle ^= r.half
	return nil
}
