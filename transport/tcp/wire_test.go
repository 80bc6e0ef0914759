package tcp

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo-hpc/rondo/transport"
)

// tape is a socket in memory that moves at most step bytes in a call.
type tape struct {
	data []byte
	step int
}

func (t *tape) read(first, second []byte) (int, error) {
	next := t.data[:min(t.step, len(t.data))]
	n := copy(first, next)
	n += copy(second, next[n:])
	t.data = t.data[n:]
	return n, nil
}

func (t *tape) write(first, second, third []byte) (int, error) {
	n := 0
	for _, part := range [][]byte{first, second, third} {
		part = part[:min(len(part), t.step-n)]
		t.data, n = append(t.data, part...), n+len(part)
	}
	return n, nil
}

func (*tape) watch(bool, bool) error { return nil }
func (*tape) close() error           { return nil }

func linkOn(t *tape) *link {
	l := &link{endpoint: &endpoint{}, peer: 1}
	l.start(t)
	return l
}

type frame struct {
	Header transport.Header
	Body   []byte
}

// outcome is what a receiver makes of a stream.
type outcome struct {
	Frames  []frame
	Targets [][]byte
	Placed  []uint32
	Broken  bool
}

// blank has the destinations that are advertised as 1, 2 and 3.
func blank() outcome {
	return outcome{Targets: [][]byte{make([]byte, 1), make([]byte, 100), make([]byte, 3*lookahead)}}
}

// receive runs a link over stream, and releases frames on every patience-th turn.
func receive(stream []byte, step, patience int) (outcome, error) {
	got, l := blank(), linkOn(&tape{stream, step})
	for id, dst := range got.Targets {
		l.Advertise(uint32(id), dst)
	}
	for moved := true; moved; {
		moved = false
		for range patience {
			moved = l.poll() || moved
		}
		for h, body, ok := l.Peek(); ok; h, body, ok = l.Peek() {
			got.Frames, moved = append(got.Frames, frame{h, append([]byte{}, body...)}), true
			l.Release()
		}
	}
	got.Placed, got.Broken = append(got.Placed, l.placed...), l.endpoint.err != nil
	return got, l.endpoint.err
}

// receiveNaively is the parser's twin, with the whole stream at hand.
func receiveNaively(stream []byte) outcome {
	want := blank()
	rests := slices.Clone(want.Targets)
	for len(stream) >= recordLen {
		r, after := readRecord(stream), stream[recordLen:]
		n := min(uint64(r.length), uint64(len(after)))
		whole, id := n == uint64(r.length), r.header.A-1
		switch {
		case r.kind == kindFrame && r.length <= maxBody:
			if whole {
				want.Frames = append(want.Frames, frame{r.header, after[:n]})
			}
		case r.kind == kindPiece && id < 3 && r.length > 0 && uint64(r.length) <= uint64(len(rests[id])):
			if rests[id] = rests[id][copy(rests[id], after[:n]):]; len(rests[id]) == 0 {
				want.Placed = append(want.Placed, uint32(id))
			}
		default:
			want.Broken = true
			return want
		}
		stream = after[n:]
	}
	return want
}

// encode returns a record that claims a length and has n bytes.
func encode(k kind, a uint64, length uint32, n int) []byte {
	return append(record{k, length, transport.Header{A: a, B: 2, C: 3}}.appendTo(nil), bytes.Repeat([]byte("rondo"), n)[:n]...)
}

var malformed = map[string][]byte{
	"unknown kind 0":                       make([]byte, recordLen),
	"frame of 4294967295 bytes":            encode(kindFrame, 0, 1<<32-1, 9),
	"frame of 262145 bytes":                encode(kindFrame, 0, maxBody+1, 0),
	"destination 4, which is not open":     encode(kindPiece, 4, 1, 1),
	"destination 1, which is not open":     slices.Repeat(encode(kindPiece, 1, 1, 1), 2),
	"0 bytes to a destination that lacks":  encode(kindPiece, 2, 0, 0),
	"51 bytes to a destination that lacks": slices.Concat(encode(kindPiece, 2, 50, 50), encode(kindPiece, 2, 51, 51)),
}

func TestMalformedRecordsBlameThePeer(t *testing.T) {
	for reason, stream := range malformed {
		_, err := receive(stream, 7, 1)
		var blame *transport.PeerError
		require.ErrorAs(t, err, &blame, reason)
		require.Equal(t, 1, blame.Peer)
		require.ErrorContains(t, err, reason)
	}
}

func FuzzInput(f *testing.F) {
	for _, stream := range malformed {
		f.Add(stream, uint16(40), uint8(0))
	}
	mixed := slices.Concat(
		encode(kindFrame, 0, 0, 0), encode(kindPiece, 2, 60, 60), encode(kindFrame, 7, 5, 5), encode(kindPiece, 1, 1, 1), encode(kindPiece, 2, 40, 40))
	long := slices.Concat(encode(kindFrame, 0, lookahead, lookahead), encode(kindPiece, 3, 3*lookahead, 3*lookahead), mixed)
	for _, step := range []uint16{0, recordLen, 1<<16 - 1} {
		f.Add(mixed, step, uint8(0))
		f.Add(long, step, uint8(200))
	}
	f.Fuzz(func(t *testing.T, stream []byte, step uint16, patience uint8) {
		got, _ := receive(stream, int(step)+1, int(patience)+1)
		require.Equal(t, receiveNaively(stream), got)
	})
}

// A real socket rarely cuts a write where it hurts, so this one cuts everywhere.
func TestOutputSurvivesShortWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		wire, want := &tape{}, blank()
		l, noise := linkOn(wire), rand.NewChaCha8([32]byte{})
		for range rapid.IntRange(0, 30).Draw(t, "calls") {
			wire.step = rapid.IntRange(0, 2*directBody).Draw(t, "step")
			switch id := len(want.Placed); rapid.IntRange(0, 3).Draw(t, "call") {
			case 0:
				f := frame{transport.Header{A: noise.Uint64()}, make([]byte, rapid.SampledFrom([]int{0, 9, directBody, batch}).Draw(t, "size"))}
				_, _ = noise.Read(f.Body)
				if l.Send(f.Header, f.Body) {
					want.Frames = append(want.Frames, f)
				}
			case 1:
				if id < len(want.Targets) {
					_, _ = noise.Read(want.Targets[id])
					l.Place(uint32(id), transport.Token{B: uint64(id) + 1}, want.Targets[id])
					want.Placed = append(want.Placed, uint32(id))
				}
			case 2:
				l.endpoint.Flush()
			case 3:
				if l.out.blocked {
					l.push()
				}
			}
		}
		wire.step = 1000
		for l.endpoint.Flush(); l.out.blocked; {
			l.push()
		}
		require.Equal(t, want.Placed, l.placed)
		require.Equal(t, want, receiveNaively(wire.data))
	})
}

// Once Poll has read a frame, no event on the socket will tell of it again.
func TestUnseenFramesKeepTheCallerAwake(t *testing.T) {
	l := linkOn(&tape{slices.Repeat(encode(kindFrame, 0, 1, 1), 2), lookahead})
	require.False(t, l.takeNews())
	l.poll()
	for range 2 {
		require.True(t, l.takeNews())
		l.Peek()
		require.False(t, l.takeNews())
		l.Release()
	}
	require.False(t, l.takeNews())
}
