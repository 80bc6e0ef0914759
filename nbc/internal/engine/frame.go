package engine

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/rondo-hpc/rondo/transport"
)

// frameKind is the low byte of a header's third word. Above it are 24 bits of
// length and a 32-bit signature.
//
//	kind      A       B                 length  body
//	eager     seq     group, tag        whole   the first bytes
//	more                                        further bytes of the last eager
//	offer     seq     group, tag                notice
//	accept            sender, -                 notice
//	invite    seq     group, tag                notice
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
	inviteFrame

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

// notice is what one end of a long message tells the other. It is spelt as its size, the
// handle, any token's B, and that token's A unless it is zero.
type notice struct {
	size     int    // the bytes that have yet to move; zero in no notice
	remote   uint32 // the handle that the notice's author has for the message
	hasToken bool   // the author's buffer is lent or advertised
	token    transport.Token
}

const noticeLen, wordLen = 12, 8

func (n *notice) appendTo(b []byte) []byte {
	b = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(b, uint64(n.size)), n.remote)
	if n.hasToken {
		b = binary.LittleEndian.AppendUint64(b, n.token.B)
	}
	if n.hasToken && n.token.A != 0 {
		b = binary.LittleEndian.AppendUint64(b, n.token.A)
	}
	return b
}

func noticeOf(b []byte) (n notice, ok bool) {
	switch len(b) {
	case noticeLen + 2*wordLen:
		n.token.A = binary.LittleEndian.Uint64(b[noticeLen+wordLen:])
		fallthrough
	case noticeLen + wordLen:
		n.token.B, n.hasToken = binary.LittleEndian.Uint64(b[noticeLen:]), true
		fallthrough
	case noticeLen:
		size := binary.LittleEndian.Uint64(b)
		n.size, n.remote = int(size), binary.LittleEndian.Uint32(b[wordLen:])
		return n, size-1 < math.MaxInt
	}
	return n, false
}

// control is a frame of the protocol's own that waits for room on its link.
type control struct {
	header transport.Header
	notice notice
	text   string
}

// signal sends a control frame, now if it can.
func (e *Engine) signal(p *peer, c control) {
	if len(p.controls) > 0 || !e.sendControl(p, c) {
		p.controls = append(p.controls, c)
		e.engage(p)
	}
}

// sendControls sends those that have had to wait, and reports whether any went.
func (e *Engine) sendControls(p *peer) (moved bool) {
	for ; p.controlsSent < len(p.controls) && e.sendControl(p, p.controls[p.controlsSent]); moved = true {
		p.controlsSent++
	}
	if 2*p.controlsSent >= len(p.controls) { // moving the rest costs no more than sending did
		p.controls, p.controlsSent = slices.Delete(p.controls, 0, p.controlsSent), 0
	}
	return moved
}

func (e *Engine) sendControl(p *peer, c control) bool {
	e.small = append(e.small[:0], c.text[:min(len(c.text), transport.MinBody)]...)
	if c.notice.size > 0 {
		e.small = c.notice.appendTo(e.small)
	}
	return p.link.Send(c.header, e.small)
}
