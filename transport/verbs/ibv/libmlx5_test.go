//go:build linux && (amd64 || arm64)

package ibv

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport/verbs"
	"github.com/rondo-hpc/rondo/transport/verbs/mlx5"
)

// side is a device over the fake kernel, with its memory laid open. The test
// plays the adapter's part.
type side struct {
	*device
	woken    <-chan struct{}
	pairs    []verbs.QueuePair
	memory   map[string][]byte
	entries  cDirectCQ
	produced uint32
	polled   verbs.Completion
}

// newSide opens a device with two queue pairs, which share a register. If
// library is set, libmlx5 posts and polls on it in place of package mlx5.
func newSide(tb testing.TB, library bool, sends int) *side {
	needs, woken := waking()
	needs.Sends = sends
	s := &side{device: mustOpen(tb, needs), woken: woken, memory: map[string][]byte{}}
	require.IsType(tb, &directPath{}, s.path)
	if library {
		s.path = newProviderPath(s.device)
	}
	require.Zero(tb, dv.expose(&cDirectObjects{cq: s.cq, cqOut: &s.entries}, dvObjectCQ))
	s.memory["completion record"] = view(s.entries.record, recordSize)
	s.memory["completion register page"] = view(s.entries.page, uarSize)
	for i := range 2 {
		q := mustCreate(tb, s.device)
		require.NoError(tb, q.Connect(s.Port().Address, 1))
		raw, err := exposeQP(handle(q))
		require.NoError(tb, err)
		s.pairs = append(s.pairs, q)
		s.memory[fmt.Sprint("send ring ", i)] = view(raw.send, raw.sendCount*raw.sendStride)
		s.memory[fmt.Sprint("receive ring ", i)] = view(raw.recv, raw.recvCount*raw.recvStride)
		s.memory[fmt.Sprint("record ", i)] = view(raw.record, recordSize)
		s.memory[fmt.Sprint("register ", i)] = view(raw.register, max(2*raw.halfSize, doorbellSize))
	}
	return s
}

func handle(q verbs.QueuePair) *cQP {
	if q, ok := q.(*directQueuePair); ok {
		return q.qp
	}
	return q.(*providerQueuePair).qp
}

// entry is a completion entry as an adapter writes it.
type entry struct {
	kind, syndrome byte
	counter        uint16
	imm, length    uint32
}

const (
	entrySent          = 0
	entryReceived      = 1 // to 3
	entrySendFailed    = 13
	entryReceiveFailed = 14
)

// complete writes a completion entry for a queue pair and polls it.
func (s *side) complete(tb testing.TB, pair int, e entry) verbs.Completion {
	cq := s.entries
	slot := view(cq.entries, cq.count*cq.stride)[(s.produced%cq.count+1)*cq.stride-64:][:64]
	number := s.pairs[pair].Number()
	clear(slot)
	binary.BigEndian.PutUint32(slot[32:], number&0xff)
	binary.BigEndian.PutUint32(slot[36:], e.imm)
	binary.BigEndian.PutUint32(slot[44:], e.length)
	if e.syndrome != 0 {
		slot[54], slot[55] = 0x77, e.syndrome
	}
	binary.BigEndian.PutUint32(slot[56:], 0x0b<<24|number)
	binary.BigEndian.PutUint16(slot[60:], e.counter)
	slot[63] = e.kind<<4 | byte(s.produced/cq.count&1)
	s.produced++

	for _, want := range []bool{true, false} {
		if got, err := s.Poll(&s.polled); got != want || err != nil {
			tb.Fatalf("polling %+v: got %v, %v; want %v", e, got, err, want)
		}
	}
	return s.polled
}

func randomRequest(r *rand.Rand, maxInline int) *verbs.Request {
	request := &verbs.Request{
		Op: verbs.Op(r.IntN(5)), Flags: verbs.Flags(r.IntN(8)), Imm: r.Uint32(), RemoteAddr: r.Uint64(), RemoteKey: r.Uint32(),
	}
	if request.Op == verbs.Read || r.IntN(3) == 0 {
		request.Segments = []verbs.Segment{randomSegment(r)}
		return request
	}
	for range r.IntN(maxInline + 1) {
		request.Inline = append(request.Inline, byte(r.Uint32()))
	}
	return request
}

func randomSegment(r *rand.Rand) verbs.Segment {
	return verbs.Segment{Addr: r.Uint64(), Length: r.Uint32() >> (1 + r.IntN(32)), Key: r.Uint32()}
}

func TestSameBytesAsLibmlx5(t *testing.T) {
	for seed, setting := range []string{"MLX5_CQE_SIZE=64", "MLX5_CQE_SIZE=128", "MLX5_SHUT_UP_BF=1", "FAKE_WRITE_COMBINING=0"} {
		t.Run(setting, func(t *testing.T) {
			useFakeKernel(t)
			setenv(t, setting)
			ours, theirs := newSide(t, false, 4), newSide(t, true, 4)
			r := rand.New(rand.NewPCG(uint64(seed), 0))
			syndromes := slices.Sorted(maps.Keys(mlx5.Syndromes))
			fail := func(e *entry, kind byte) {
				if r.IntN(20) == 0 {
					e.kind, e.syndrome = kind, syndromes[r.IntN(len(syndromes))]
				}
			}
			var received [2]uint16
			const steps = 70_000 // the 16-bit counters of both queue pairs wrap
			for step := range steps {
				pair := r.IntN(2)
				a, b := ours.pairs[pair], theirs.pairs[pair]
				receives := r.IntN(5)
				for range receives {
					segment := randomSegment(r)
					a.PostReceive(segment)
					b.PostReceive(segment)
				}
				var ourIndex, theirIndex uint16
				for range max(1, r.IntN(8)-3) { // mostly one, which is BlueFlame's case
					request := randomRequest(r, a.MaxInline())
					ourIndex, theirIndex = a.Post(request), b.Post(request)
				}
				require.NoError(t, a.Ring())
				require.NoError(t, b.Ring())

				sent := entry{kind: entrySent, counter: ourIndex}
				fail(&sent, entrySendFailed)
				got, want := ours.complete(t, pair, sent), theirs.complete(t, pair, sent)
				sameCompletion(t, got, ourIndex, want, theirIndex)
				for range receives {
					e := entry{kind: entryReceived + byte(r.IntN(3)), counter: received[pair], imm: r.Uint32(), length: r.Uint32()}
					fail(&e, entryReceiveFailed)
					sameCompletion(t, ours.complete(t, pair, e), received[pair], theirs.complete(t, pair, e), 0)
					received[pair]++
				}
				if r.IntN(100) == 0 {
					for _, s := range []*side{ours, theirs} {
						require.NoError(t, s.Arm())
						s.raise(t)
						<-s.woken
					}
				}
				for name, want := range theirs.memory {
					if !bytes.Equal(want, ours.memory[name]) {
						require.Equal(t, want, ours.memory[name], "%s after step %d", name, step)
					}
				}
			}
			for name, memory := range ours.memory {
				assert.NotEqual(t, make([]byte, len(memory)), memory, "%s was never written", name)
			}
		})
	}
}

// sameCompletion allows for each path numbering requests in its own way.
func sameCompletion(t *testing.T, got verbs.Completion, gotIndex uint16, want verbs.Completion, wantIndex uint16) {
	got.Index -= gotIndex
	want.Index -= wantIndex
	if got.Index != 0 || !assert.ObjectsAreEqual(want, got) {
		t.Fatalf("package mlx5 polled %#v\nand libmlx5 %#v", got, want)
	}
}

func TestNeitherPathAllocates(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("under the race detector, purego's sync.Pool drops its items at random")
	}
	useFakeKernel(t)
	for _, library := range []bool{false, true} {
		s := newSide(t, library, 4)
		q, record := s.pairs[0], s.memory["record 0"]
		request, into := &verbs.Request{Op: verbs.SendImm, Inline: make([]byte, 64)}, []verbs.Segment{{Length: 1}}
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			receive, send := binary.BigEndian.Uint16(record[2:]), binary.BigEndian.Uint16(record[6:])
			q.PostReceive(into...)
			q.Post(request)
			if q.Ring() != nil || s.Arm() != nil {
				t.Fail()
			}
			s.complete(t, 0, entry{kind: entrySent, counter: send})
			s.complete(t, 0, entry{kind: entryReceived, counter: receive})
		}), s.String())
	}
}

func TestProviderPathBatches(t *testing.T) {
	useFakeKernel(t)
	const sends = 4 * batch
	s := newSide(t, true, sends)
	q, ring := s.pairs[0], s.memory["send ring 0"]
	request := &verbs.Request{Op: verbs.Send, Inline: make([]byte, 1)}
	for i := range sends - 1 {
		request.Inline[0] = byte(i)
		q.Post(request)
	}
	require.NoError(t, q.Ring())
	for i := range sends - 1 {
		assert.Equal(t, byte(i), ring[i*mlx5.BlockSize+20])
	}
	for range sends {
		q.Post(request)
	}
	assert.ErrorContains(t, q.Ring(), "posting a request: cannot allocate memory")
}

// BenchmarkInlineSend builds and rings one inline send at a time, in Go and with
// ibv_post_send from C. The register is plain memory, so this is the CPU's share
// of the work and says nothing of an adapter.
func BenchmarkInlineSend(b *testing.B) {
	const burst = 256 // between completions, which are not timed
	for _, length := range []int{32, 236} {
		for _, library := range []bool{false, true} {
			b.Run(fmt.Sprintf("bytes=%d/by=%s", length, map[bool]string{false: "Go", true: "libmlx5"}[library]), func(b *testing.B) {
				useFakeKernel(b)
				s := newSide(b, library, burst)
				q := s.pairs[0]
				request := &verbs.Request{Op: verbs.SendImm, Inline: make([]byte, length)}
				blocks := uint16(20+length+mlx5.BlockSize-1) / mlx5.BlockSize
				var spent time.Duration
				var err error
				for b.Loop() {
					start := time.Now()
					if library {
						err = fake.postSends(handle(q), burst, &request.Inline[0], uint32(length)).err()
					} else {
						for range burst {
							q.Post(request)
							err = q.Ring()
						}
					}
					spent += time.Since(start)
					require.NoError(b, err)
					s.complete(b, 0, entry{kind: entrySent, counter: binary.BigEndian.Uint16(s.memory["record 0"][6:]) - blocks})
				}
				b.ReportMetric(float64(spent.Nanoseconds())/float64(b.N*burst), "ns/op")
			})
		}
	}
}
