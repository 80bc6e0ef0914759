package engine

import (
	"encoding/binary"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport"
)

// scriptedLink delivers frames that are spelt out as bytes: three header words, the
// body's length in 16 bits, and a body of that many bytes, padded if need be.
type scriptedLink struct{ script []byte }

const scriptedHeader = 26

func spell(h transport.Header, body []byte) []byte {
	spelt, _ := binary.Append(nil, binary.LittleEndian, h)
	return append(binary.LittleEndian.AppendUint16(spelt, uint16(len(body))), body...)
}

func (*scriptedLink) Limits() transport.Limits           { return transport.Limits{Body: 1024, Eager: 2048} }
func (*scriptedLink) Send(transport.Header, []byte) bool { return true }

func (l *scriptedLink) Peek() (h transport.Header, body []byte, ok bool) {
	if len(l.script) < scriptedHeader {
		return h, nil, false
	}
	_, _ = binary.Decode(l.script, binary.LittleEndian, &h)
	body = make([]byte, min(binary.LittleEndian.Uint16(l.script[24:]), 1024))
	copy(body, l.script[scriptedHeader:])
	return h, body, true
}

func (l *scriptedLink) Release() {
	_, body, _ := l.Peek()
	l.script = l.script[min(len(l.script), scriptedHeader+len(body)):]
}

// hear has an engine with all kinds of work under way read a script, and returns its fault.
func hear(t *testing.T, script []byte) *Fault {
	e, groups := newEngine(0, []Route{{}, {Link: &scriptedLink{script}}})
	arena := vector(1400)
	var inside [][]triple
	buffer := func(n int) []triple {
		inside = append(inside, arena[200*len(inside)+1:][:n:n])
		return inside[len(inside)-1]
	}
	e.StartReceive(e.NewOperation(), groups[0], messageProgram(), memory.Bytes(buffer(2)), 1, 0)
	e.StartReceive(e.NewOperation(), groups[0], messageProgram(), memory.Bytes(buffer(150)), 1, 1)
	e.StartSend(e.NewOperation(), groups[0], messageProgram(), memory.Bytes(buffer(150)), 1, 0)
	program := compile(t, coll.Algorithms(coll.Allreduce)[0], coll.Shape{Op: coll.Allreduce, Size: 2, Elem: tripleSize, Count: 60})
	program.Signature = 0
	e.Start(operation(e, buffer(60), buffer(60)), groups[1], program)
	var plan Plan
	long := compile(t, coll.Algorithms(coll.Allreduce)[0], coll.Shape{Op: coll.Allreduce, Size: 2, Elem: tripleSize, Count: 150})
	long.Signature, plan.started = 0, true
	e.Record(&plan, operation(e, buffer(150), buffer(150)), long)
	e.StartPlan(&plan, groups[1])
	for e.Sweep() {
		e.Probe()
	}
	e.StartReceive(e.NewOperation(), groups[0], messageProgram(), memory.Bytes(vector(2)), 1, 2)
	e.Close()
	e.DropUnmatched()
	fault := e.Fault
	e.Stop(func(*Operation) error { return errStalled })

	for _, b := range inside {
		clear(b)
	}
	require.True(t, slices.Equal(vector(len(arena)), arena), "a frame reached outside its buffer")
	return fault
}

func noticeBody(size uint64) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, size), 9)
}

var malformedScripts = map[string][]byte{
	"unknown":    spell(header(99, 0, 0), nil),
	"eager":      spell(messageHeader(eagerFrame, key{messageSeq, 0}, 0, 48), make([]byte, 49)),
	"more":       spell(header(moreFrame, 0, 0), []byte{1}),
	"offer":      spell(messageHeader(offerFrame, key{messageSeq, 1}, 0, 0), noticeBody(1<<63)),
	"accept":     spell(header(acceptFrame, 0, 0), noticeBody(3601)),
	"invite":     spell(messageHeader(inviteFrame, key{1, 1 << 32}, 0, 0), noticeBody(0)),
	"data":       spell(header(dataFrame, 0, 77), []byte{1}),
	"taken":      spell(header(takenFrame, 0, 0), nil),
	"credit":     spell(header(creditFrame, 1<<40, 0), nil),
	"synced":     spell(header(syncedFrame, 0, 0), nil),
	"uncredited": slices.Repeat(spell(messageHeader(eagerFrame, key{messageSeq, 7}, 0, 0), nil), 40),
}

func TestMalformedFramesBlameThePeer(t *testing.T) {
	for name, script := range malformedScripts {
		fault := hear(t, script)
		require.Equal(t, LinkLost, fault.Kind, name)
		require.ErrorContains(t, fault.Err, name)
	}
}

func FuzzFrames(f *testing.F) {
	for _, name := range slices.Sorted(maps.Keys(malformedScripts)) {
		f.Add(malformedScripts[name])
	}
	f.Add(slices.Concat(
		spell(messageHeader(eagerFrame, key{messageSeq, 0}, 0, 48), []byte("some")),
		spell(header(moreFrame, 0, 0), make([]byte, 44)),
		spell(messageHeader(offerFrame, key{messageSeq, 1}, 0, 0), noticeBody(3600)),
		spell(header(dataFrame, 0, 1), []byte("data")),
		spell(header(acceptFrame, 0, 0), noticeBody(3600)),
		spell(messageHeader(inviteFrame, key{1, 1 << 32}, 0, 0), noticeBody(3600)),
		spell(messageHeader(eagerFrame, key{0, 1 << 32}, 0, 1440), []byte("part of an element")),
		spell(header(askFrame, 1, 1), nil),
		spell(messageHeader(describeFrame, key{0, 1 << 32}, 0, 0), []byte("call")),
		spell(header(finishedFrame, messageSeq, 1), nil),
	))
	f.Fuzz(func(t *testing.T, script []byte) { hear(t, script) })
}
