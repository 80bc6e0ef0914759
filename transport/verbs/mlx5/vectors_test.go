package mlx5

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport/verbs"
)

// vectors is what the real libmlx5 did. The file's "about" explains the fields.
type vectors struct {
	Sends []struct {
		outcome
		QPN, Producer uint32
		Blocks        int `json:"sq_blocks"`
		Register      int `json:"bf_reg"`
		HalfSize      int `json:"bf_size"`
		Half          int
		Requests      []request
	}
	Receives []struct {
		outcome
		Entries int `json:"rq_entries"`
		Stride  int `json:"rq_stride"`
		Posted  uint32
		SGEs    segments
	}
	Completions []struct {
		outcome
		Entries            int `json:"cq_entries"`
		Size               int `json:"cqe_size"`
		CQE, Scattered     hexBytes
		Consumer, QPN, Imm uint32
		Polled             int
		Status             verbs.Status
		ID                 uint16 `json:"wr_id"`
		Opcode             int    `json:"wc_opcode"`
		Length             uint32 `json:"byte_len"`
		Vendor             uint8  `json:"vendor_err"`
	}
}

type outcome struct {
	Name      string
	Ring, UAR changes
	Dbrec     hexBytes
}

type changes []struct {
	Offset int
	Bytes  hexBytes
}

// over returns memory that was filled with a byte, after the changes.
func (cs changes) over(fill byte, n int) []byte {
	mem := filled(fill, n)
	for _, c := range cs {
		copy(mem[c.Offset:], c.Bytes)
	}
	return mem
}

func filled(fill byte, n int) []byte { return bytes.Repeat([]byte{fill}, n) }

type hexBytes []byte

func (h *hexBytes) UnmarshalText(text []byte) (err error) {
	*h, err = hex.DecodeString(string(text))
	return err
}

type address uint64

func (a *address) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 0, 64)
	*a = address(n)
	return err
}

type segments []struct {
	Addr         address
	Length, Lkey uint32
}

func (ss segments) verbs() (out []verbs.Segment) {
	for _, s := range ss {
		out = append(out, verbs.Segment{Addr: uint64(s.Addr), Length: s.Length, Key: s.Lkey})
	}
	return out
}

type request struct {
	Op                          string
	Signalled, Solicited, Fence bool
	Imm, Rkey                   uint32
	RemoteAddr                  address `json:"remote_addr"`
	Data                        hexBytes
	SGEs                        segments
}

func (r request) verbs() *verbs.Request {
	ops := map[string]verbs.Op{"SEND": verbs.Send, "SEND_IMM": verbs.SendImm, "WRITE": verbs.Write, "WRITE_IMM": verbs.WriteImm, "READ": verbs.Read}
	out := &verbs.Request{Op: ops[r.Op], Imm: r.Imm, RemoteAddr: uint64(r.RemoteAddr), RemoteKey: r.Rkey, Inline: r.Data, Segments: r.SGEs.verbs()}
	for flag, set := range map[verbs.Flags]bool{verbs.Signaled: r.Signalled, verbs.Solicited: r.Solicited, verbs.Fenced: r.Fence} {
		if set {
			out.Flags |= flag
		}
	}
	return out
}

func loadVectors(t testing.TB) (v vectors) {
	text, err := os.ReadFile("testdata/vectors.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &v))
	require.Equal(t, []int{39, 6, 37}, []int{len(v.Sends), len(v.Receives), len(v.Completions)})
	return v
}

func record(first, second uint32) []byte {
	b := make([]byte, 8)
	binary.BigEndian.PutUint64(b, uint64(first)<<32|uint64(second))
	return b
}

func TestSendsMatchLibmlx5(t *testing.T) {
	for _, v := range loadVectors(t).Sends {
		t.Run(v.Name, func(t *testing.T) {
			page := filled(0xdd, 4096)
			register, err := NewRegister(page[v.Register:], v.HalfSize, true)
			require.NoError(t, err)
			register.toggle = uint32(v.Half * v.HalfSize)
			mem := QueuePairMemory{v.QPN, record(0, v.Producer), filled(0xee, v.Blocks*BlockSize), make([]byte, unit), unit, register}
			q, err := NewQueuePair(mem)
			require.NoError(t, err)

			for i, r := range v.Requests {
				if index := q.Post(r.verbs()); i == 0 {
					assert.EqualValues(t, v.Producer, index)
				}
			}
			require.NoError(t, q.Ring())

			assert.Equal(t, v.Ring.over(0xee, len(mem.SendRing)), mem.SendRing)
			assert.Equal(t, v.UAR.over(0xdd, len(page)), page)
			assert.EqualValues(t, v.Dbrec, mem.Record)
			assert.EqualValues(t, (1-v.Half)*v.HalfSize, register.toggle)
		})
	}
}

func TestReceivesMatchLibmlx5(t *testing.T) {
	for _, v := range loadVectors(t).Receives {
		t.Run(v.Name, func(t *testing.T) {
			page := filled(0xdd, 512)
			register, err := NewRegister(page, 256, true)
			require.NoError(t, err)
			sends := binary.BigEndian.Uint32(v.Dbrec[4:])
			mem := QueuePairMemory{1, record(v.Posted, sends), make([]byte, BlockSize), filled(0xee, v.Entries*v.Stride), v.Stride, register}
			q, err := NewQueuePair(mem)
			require.NoError(t, err)

			q.PostReceive(v.SGEs.verbs()...)
			require.NoError(t, q.Ring())

			assert.Equal(t, v.Ring.over(0xee, len(mem.ReceiveRing)), mem.ReceiveRing)
			assert.Equal(t, v.UAR.over(0xdd, len(page)), page)
			assert.EqualValues(t, v.Dbrec, mem.Record)
		})
	}
}

// queueWith returns a completion queue whose next slot holds the given bytes.
func queueWith(t testing.TB, slot []byte, size, entries int, consumer uint32) *CompletionQueue {
	mem := CompletionQueueMemory{7, record(consumer&consumerMask, 0), filled(0xf0, entries*size), size, filled(0xdd, 64)}
	copy(mem.Ring[int(consumer%uint32(entries))*size:][:size], slot)
	q, err := NewCompletionQueue(mem)
	require.NoError(t, err)
	return q
}

func TestCompletionsMatchLibmlx5(t *testing.T) {
	const wcReceive, wcReceiveWrite = 128, 129
	for _, v := range loadVectors(t).Completions {
		t.Run(v.Name, func(t *testing.T) {
			q := queueWith(t, v.CQE, v.Size, v.Entries, v.Consumer)
			var c verbs.Completion
			polled, err := q.Poll(&c)
			require.NoError(t, err)
			require.Equal(t, v.Polled == 1, polled)
			assert.EqualValues(t, v.Dbrec, q.mem.Record[:4])

			want := verbs.Completion{
				QueuePair: v.QPN, Status: v.Status, Vendor: v.Vendor, Index: v.ID, Imm: v.Imm, Length: v.Length, Scattered: v.Scattered,
				Receive: v.Opcode >= wcReceive || bytes.HasPrefix([]byte(v.Name), []byte("responder")),
			}
			switch {
			case v.Opcode == wcReceiveWrite:
				want.Op = verbs.WriteImm
			case v.Opcode == wcReceive && v.Imm != 0:
				want.Op = verbs.SendImm
			case v.Opcode == wcReceive:
				want.Op = verbs.Send
			}
			assert.Equal(t, want, c)
		})
	}
}
