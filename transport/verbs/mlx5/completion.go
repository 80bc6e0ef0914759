package mlx5

import (
	"encoding/binary"
	"fmt"
	"sync/atomic"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport/verbs"
)

// CompletionQueueMemory is what struct mlx5dv_cq describes.
type CompletionQueueMemory struct {
	Number    uint32 // cqn
	Record    []byte // dbrec, 8 bytes
	Ring      []byte // buf, cqe_cnt entries
	EntrySize int    // cqe_size, 64 or 128
	UAR       []byte // cq_uar, at least 40 bytes; write-only
}

// CompletionQueue has the Poll and Arm methods of verbs.Device.
type CompletionQueue struct {
	mem       CompletionQueueMemory
	consumer  uint32
	events    atomic.Uint32
	scattered [entry]byte
	command   [1]uint64 // source of the arming doorbell
}

// NewCompletionQueue takes over a queue, at the count that its record shows.
func NewCompletionQueue(mem CompletionQueueMemory) (*CompletionQueue, error) {
	switch {
	case len(mem.Record) < 8 || !aligned(mem.Record):
		return nil, fmt.Errorf("mlx5: %d bytes are not an aligned doorbell record", len(mem.Record))
	case mem.EntrySize != entry && mem.EntrySize != 2*entry || !isRing(mem.Ring, mem.EntrySize):
		return nil, fmt.Errorf("mlx5: %d bytes are not a ring of %d-byte completions", len(mem.Ring), mem.EntrySize)
	case len(mem.UAR) < armDoorbell+8 || !aligned(mem.UAR):
		return nil, fmt.Errorf("mlx5: %d bytes are not an aligned UAR page", len(mem.UAR))
	}
	return &CompletionQueue{mem: mem, consumer: binary.BigEndian.Uint32(mem.Record)}, nil
}

// Poll consumes the next entry into c, if the device has written it. An entry
// that a reliable queue pair cannot produce is an error.
func (q *CompletionQueue) Poll(c *verbs.Completion) (bool, error) {
	size, ringSize := uint32(q.mem.EntrySize), uint32(len(q.mem.Ring))
	position := q.consumer * size
	slot := q.mem.Ring[position&(ringSize-1):][:size]

	// The device writes the last byte last, and flips its owner bit on each lap.
	last := LoadWord(slot[size-4:])
	if last>>4&15 == entryInvalid || (last&ownerBit != 0) != (position&ringSize != 0) {
		return false, nil
	}
	readBarrier()
	err := q.decode(slot, c)
	q.consumer++
	StoreWord(q.mem.Record, q.consumer&consumerMask)
	return err == nil, err
}

func (q *CompletionQueue) decode(slot []byte, c *verbs.Completion) error {
	e := (*[entry]byte)(slot[len(slot)-entry:])
	*c = verbs.Completion{
		QueuePair: binary.BigEndian.Uint32(e[56:]) & 0xffffff,
		Index:     binary.BigEndian.Uint16(e[60:]),
		Length:    binary.BigEndian.Uint32(e[44:]),
	}
	switch kind := e[63] >> 4; kind {
	case entrySent:
	case entrySend:
		c.Receive, c.Op = true, verbs.Send
	case entrySendImm:
		c.Receive, c.Op, c.Imm = true, verbs.SendImm, binary.BigEndian.Uint32(e[36:])
	case entryWriteImm:
		c.Receive, c.Op, c.Imm = true, verbs.WriteImm, binary.BigEndian.Uint32(e[36:])
	case entryRequesterError, entryResponderError:
		c.Receive, c.Length, c.Vendor, c.Status = kind == entryResponderError, 0, e[54], verbs.GeneralError
		if status, known := Syndromes[e[55]]; known {
			c.Status = status
		}
		return nil
	default:
		return fmt.Errorf("mlx5: completion entry has unknown opcode %d", kind)
	}

	var payload []byte
	switch e[63] & (scatter32 | scatter64) {
	case 0:
		return nil
	case scatter32:
		payload = e[:32]
	case scatter64:
		payload = slot[:len(slot)-entry]
	default:
		return fmt.Errorf("mlx5: completion entry is compressed (last byte %#02x)", e[63])
	}
	if c.Length > uint32(len(payload)) {
		return fmt.Errorf("mlx5: completion entry claims %d bytes in room for %d", c.Length, len(payload))
	}
	// The slot is the device's again as soon as the record moves.
	c.Scattered = q.scattered[:copy(q.scattered[:], payload[:c.Length])]
	return nil
}

// Arm asks for an event on the completion channel once an entry is unconsumed.
// It stands in for ibv_req_notify_cq, whose count of consumed entries is stale.
// The error is always nil.
func (q *CompletionQueue) Arm() error {
	request := q.events.Load()&3<<28 | q.consumer&consumerMask
	command := memory.Bytes(q.command[:])
	binary.BigEndian.PutUint64(command, uint64(request)<<32|uint64(q.mem.Number))
	push(&q.mem.Record[4], &q.mem.UAR[armDoorbell], &command[0], request, 0, 0, 0)
	return nil
}

// Notified counts an event from the completion channel. Any goroutine may call
// it, and must before waking the poller: the device ignores an Arm that does
// not acknowledge its last event.
func (q *CompletionQueue) Notified() { q.events.Add(1) }
