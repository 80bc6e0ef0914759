package nbc

import (
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// MaxTag is the largest tag of a message.
const MaxTag = math.MaxInt32

// Isend starts sending src to a rank, which may be the caller. Messages with the
// same sender and tag arrive in order, and each must have the type and length of
// its [Irecv]. A send may wait for its receive.
//
// A small send usually finishes at once, and returns the zero Request. So does one
// to [NoRank], which does nothing.
func Isend[T any](c *Comm, src []T, to, tag int) Request {
	return c.send(reflect.TypeFor[T](), memory.Bytes(src), to, tag)
}

// Irecv starts receiving into dst the next message from a rank with a tag. A
// receive from [NoRank] does nothing.
func Irecv[T any](c *Comm, dst []T, from, tag int) Request {
	return c.receive(reflect.TypeFor[T](), memory.Bytes(dst), from, tag)
}

// messageType is an element type, with the programs of one communicator's messages
// of that type.
type messageType struct {
	element
	send, receive engine.Program
}

func (c *Comm) send(t reflect.Type, src []byte, to, tag int) Request {
	n := c.node
	if n.enter(); !c.isRoutine(t, to, tag) {
		if r, refused := c.checkMessage("Isend", t, to, tag); refused {
			return r
		}
	}
	c.counters.Sends++
	program := &c.message.send
	if len(src) <= n.settings.inlineLimit && n.engine.SendInline(c.group, program.Description, src, to, uint32(tag)) {
		c.counters.InlineSends++
		n.leave()
		return Request{}
	}
	op := n.engine.NewOperation()
	generation := op.Generation()
	n.engine.StartSend(op, c.group, program, src, to, uint32(tag))
	return n.started(op, generation, len(src))
}

func (c *Comm) receive(t reflect.Type, dst []byte, from, tag int) Request {
	n := c.node
	if n.enter(); !c.isRoutine(t, from, tag) {
		if r, refused := c.checkMessage("Irecv", t, from, tag); refused {
			return r
		}
	}
	c.counters.Receives++
	if len(dst) <= n.settings.inlineLimit && n.engine.ReceiveInline(c.group, c.message.receive.Description, dst, from, uint32(tag)) {
		n.leave()
		return Request{}
	}
	op := n.engine.NewOperation()
	generation := op.Generation()
	n.engine.StartReceive(op, c.group, &c.message.receive, dst, from, uint32(tag))
	return n.started(op, generation, len(dst))
}

// isRoutine reports whether a message is valid, and of the same type as the last.
func (c *Comm) isRoutine(t reflect.Type, peer, tag int) bool {
	return c.message != nil && memory.SameType(c.message.typ, t) && uint(peer) < uint(c.size) && uint(tag) <= MaxTag && c.plainlyUsable()
}

// checkMessage sets c.message, or else leaves the library with the request to
// return.
func (c *Comm) checkMessage(op string, t reflect.Type, peer, tag int) (r Request, refused bool) {
	if !c.usable() {
		return c.refuse(c.unusable(op)), true
	}
	m := c.messages[t]
	if m == nil {
		e := elementOf(t)
		m = &messageType{*e, engine.Program{Description: &e.send}, engine.Program{Description: &e.receive}}
	}
	err := m.err
	switch {
	case c.plan != nil:
		err = errors.New("a Plan holds only collectives")
	case uint(tag) > MaxTag:
		err = fmt.Errorf("tag %d is not from 0 to %d", tag, MaxTag)
	case peer != NoRank && uint(peer) >= uint(c.size):
		err = fmt.Errorf("rank %d is not from 0 to %d", peer, c.size-1)
	}
	if err != nil {
		return c.refuse(c.invalid(op, err)), true
	}
	if peer == NoRank {
		c.node.leave()
		return Request{}, true
	}
	c.message, c.messages[t] = m, m
	return Request{}, false
}
