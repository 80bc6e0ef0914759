package engine

import (
	"encoding/binary"
	"math"

	"github.com/rondo-hpc/rondo/transport"
)

// frameKind is the low byte of a header's third word. Above it are 24 bits of
// length and a 32-bit signature.
//
//	kind      A       B                 length  body
//	eager     seq     group, tag        whole   the first bytes
//	more                                        further bytes of the last eager
//	offer     seq     group, tag                length, handle, token if lent
//	accept    offset  sender, receiver          token if advertised
//	data              -, receiver               the next bytes
//	taken             sender, -
//	credit    amount
//	ask       seq     group, tag
//	describe  seq     group, ours               the call, as text
//	finished  seq     group, tag        closed
//	sync, synced
//
// "group" is the ID that the frame's receiver has for it; "sender" and "receiver"
// are the handles that the two ends have for a message.
type frameKind uint8

const (
	eagerFrame frameKind = iota + 1
	moreFrame
	offerFrame
	acceptFrame
	dataFrame
	takenFrame
	creditFrame
	askFrame
	describeFrame
	finishedFrame
	syncFrame
	syncedFrame

	// askedFlag marks an eager or offer that answers an ask.
	askedFlag frameKind = 0x80
)

func header(kind frameKind, a, b uint64) transport.Header {
	return transport.Header{A: a, B: b, C: uint64(kind)}
}

func messageHeader(kind frameKind, k key, signature uint32, length int) transport.Header {
	return transport.Header{A: k.seq, B: k.route, C: uint64(signature)<<32 | uint64(length)<<8 | uint64(kind)}
}

// everyTag is more than any message's tag.
const everyTag = math.MaxUint32

func finishedHeader(seq uint64, group uint32, closed bool, tag uint32) transport.Header {
	var flag int
	if closed {
		flag = 1
	}
	return messageHeader(finishedFrame, key{seq, pair(group, tag)}, 0, flag)
}

func kindOf(h transport.Header) frameKind   { return frameKind(h.C) &^ askedFlag }
func wasAsked(h transport.Header) bool      { return frameKind(h.C)&askedFlag != 0 }
func keyOf(h transport.Header) key          { return key{h.A, h.B} }
func lengthOf(h transport.Header) int       { return int(uint32(h.C) >> 8) }
func signatureOf(h transport.Header) uint32 { return uint32(h.C >> 32) }

func pair(high, low uint32) uint64 { return uint64(high)<<32 | uint64(low) }
func high(word uint64) uint32      { return uint32(word >> 32) }
func low(word uint64) uint32       { return uint32(word) }

const (
	offerLen = 12
	tokenLen = 16
)

func appendToken(b []byte, t transport.Token) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(b, t.A), t.B)
}

func tokenOf(b []byte) transport.Token {
	return transport.Token{A: binary.LittleEndian.Uint64(b), B: binary.LittleEndian.Uint64(b[8:])}
}

// control is a frame of the protocol's own that waits for room on its link.
type control struct {
	header   transport.Header
	token    transport.Token
	hasToken bool
	text     string
}

// signal sends a control frame, now if it can.
func (e *Engine) signal(p *peer, c control) {
	if len(p.controls) > 0 || !e.sendControl(p, c) {
		p.controls = append(p.controls, c)
		e.engage(p)
	}
}

func (e *Engine) sendControl(p *peer, c control) bool {
	e.small = append(e.small[:0], c.text[:min(len(c.text), transport.MinBody)]...)
	if c.hasToken {
		e.small = appendToken(e.small, c.token)
	}
	return p.link.Send(c.header, e.small)
}
