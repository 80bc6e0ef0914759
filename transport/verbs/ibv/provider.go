//go:build linux && (amd64 || arm64)

package ibv

import (
	"encoding/binary"
	"fmt"

	"github.com/rondo-hpc/rondo/transport/verbs"
)

const (
	// batch is how many requests, receives or completions share one call into C.
	batch = 16

	// receiveID is the wr_id of receives, beyond any request's index. A failed
	// completion keeps its id but not its opcode.
	receiveID = 1 << 16
)

// providerPath posts and polls through the provider's own functions, which the
// verbs header reaches with inline code.
//
// C sees these structs only during a call, and they are on the heap, where Go
// moves nothing. So a call can keep their addresses.
type providerPath struct {
	ctx          *cContext
	poll, notify call
	polled       [batch]cWC
	next, count  int
}

func newProviderPath(d *device) *providerPath {
	p := &providerPath{ctx: d.ctx, notify: newCall(d.ctx.notifyCQ, d.cq, 0)}
	p.poll = newCall(d.ctx.pollCQ, d.cq, batch, address(&p.polled))
	return p
}

func (p *providerPath) Poll(c *verbs.Completion) (bool, error) {
	if p.next == p.count {
		n := p.poll.run()
		if n < 0 {
			return false, fmt.Errorf("ibv_poll_cq failed with %d", n)
		} else if n == 0 {
			return false, nil
		}
		p.next, p.count = 0, int(n)
	}
	wc := &p.polled[p.next]
	p.next++
	*c = verbs.Completion{QueuePair: wc.qp, Status: verbs.Status(wc.status), Receive: wc.id == receiveID, Index: uint16(wc.id)}
	switch {
	case c.Status != verbs.Success:
		c.Vendor = uint8(wc.vendor)
	case !c.Receive:
	case wc.opcode == wcRecvWriteImm:
		c.Op, c.Length, c.Imm = verbs.WriteImm, wc.length, binary.BigEndian.Uint32(wc.imm[:])
	case wc.flags&wcWithImm != 0:
		c.Op, c.Length, c.Imm = verbs.SendImm, wc.length, binary.BigEndian.Uint32(wc.imm[:])
	default:
		c.Op, c.Length = verbs.Send, wc.length
	}
	return true, nil
}

func (p *providerPath) arm() error { return p.notify.run().wrap("arming the completion queue") }

func (p *providerPath) notified() {} // ibv_get_cq_event has told the provider

func (p *providerPath) String() string {
	return "the provider's post and poll, BlueFlame left to the provider"
}

func (p *providerPath) attach(c *connection) (verbs.QueuePair, error) {
	q := &providerQueuePair{connection: c, held: make([]byte, batch*c.inline)}
	q.postSend = newCall(p.ctx.postSend, address(c.qp), address(&q.sends), address(&q.refused))
	q.postRecv = newCall(p.ctx.postRecv, address(c.qp), address(&q.receives), address(&q.refused))
	return q, nil
}

// providerQueuePair chains work requests until Ring, or until a batch is full.
type providerQueuePair struct {
	*connection
	postSend, postRecv call
	refused            uintptr // bad_wr
	err                error   // the first failure to post

	index     uint16
	sendCount int
	sends     [batch]cSendWR
	sendSGEs  [batch]cSGE
	held      []byte // room for the inline bytes of each of sends

	receiveCount int
	receives     [batch]cRecvWR
	receiveSGEs  [batch]cSGE
}

func (q *providerQueuePair) Number() uint32 { return q.qp.number }

func (q *providerQueuePair) Post(r *verbs.Request) uint16 {
	if q.sendCount == batch {
		q.flush()
	}
	i := q.sendCount
	q.sendCount++
	q.index++
	wr := &q.sends[i]
	*wr = cSendWR{
		id: uint64(q.index), sges: &q.sendSGEs[i], opcode: uint32(r.Op), flags: uint32(r.Flags),
		remoteAddr: r.RemoteAddr, remoteKey: r.RemoteKey,
	}
	binary.BigEndian.PutUint32(wr.imm[:], r.Imm)
	if n := len(r.Inline); n > 0 {
		held := q.held[i*q.inline:][:n:q.inline]
		copy(held, r.Inline)
		*wr.sges, wr.sgeCount = cSGE{addr: uint64(address(&held[0])), length: uint32(n)}, 1
		wr.flags |= sendInline
	} else {
		wr.sgeCount = wr.sges.set(r.Segments)
	}
	if i > 0 {
		q.sends[i-1].next = wr
	}
	return q.index
}

func (q *providerQueuePair) PostReceive(into ...verbs.Segment) {
	if q.receiveCount == batch {
		q.flush()
	}
	i := q.receiveCount
	q.receiveCount++
	q.receives[i] = cRecvWR{id: receiveID, sges: &q.receiveSGEs[i], sgeCount: q.receiveSGEs[i].set(into)}
	if i > 0 {
		q.receives[i-1].next = &q.receives[i]
	}
}

// set takes the one segment that a request may have, and returns how many count.
// An empty one does not, since some devices read a length of zero as 2 GiB.
func (e *cSGE) set(segments []verbs.Segment) int32 {
	if len(segments) == 0 || segments[0].Length == 0 {
		return 0
	}
	*e = cSGE{addr: segments[0].Addr, length: segments[0].Length, key: segments[0].Key}
	return 1
}

func (q *providerQueuePair) Ring() error {
	q.flush()
	return q.err
}

func (q *providerQueuePair) flush() {
	if q.receiveCount > 0 && q.err == nil {
		q.err = q.postRecv.run().wrap("posting a receive")
	}
	if q.sendCount > 0 && q.err == nil {
		q.err = q.postSend.run().wrap("posting a request")
	}
	q.receiveCount, q.sendCount = 0, 0
}
