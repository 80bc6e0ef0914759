package job

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/handshake"
)

func encode(messages ...message) []byte {
	var out bytes.Buffer
	w := bufio.NewWriter(&out)
	for _, m := range messages {
		m.write(w)
	}
	_ = w.Flush()
	return out.Bytes()
}

// FuzzMessages feeds a stream to the hub and to a rank. What is accepted must
// encode to the same bytes, and any failure must name a rank of the job.
func FuzzMessages(f *testing.F) {
	part := [][]byte{[]byte("part")}
	for k := range numKinds {
		f.Add(encode(message{k, 0, part}, message{k, 1, part}, message{k, 2, part}, message{kindOverdue, 1, part}))
	}
	f.Add(encode(message{kindAllgather, 0, [][]byte{nil, {1}, {2, 3}}}))
	f.Add([]byte("\x01\x00\x00\x00\x00\x01\x00\x00\x00\xff\xff\xff\x0f"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		const size = 3
		jobs, listener := Local(size), newJob(1, size)
		for r := bytes.NewReader(stream); ; {
			start := len(stream) - r.Len()
			m, err := readMessage(r, size)
			if err != nil {
				break
			}
			require.Equal(t, stream[start:len(stream)-r.Len()], encode(m))
			jobs[m.rank].hub.send(m)
			listener.receive(m)
		}
		for _, j := range append(jobs, listener) {
			if failure := j.Failure(); failure != nil {
				require.Contains(t, []int{0, 1, 2}, failure.Rank)
			}
		}
	})
}

// recital is a server that says fixed text, whatever it is asked.
type recital struct {
	net.Conn
	text io.Reader
}

func (r recital) Read(p []byte) (int, error)  { return r.text.Read(p) }
func (r recital) Write(p []byte) (int, error) { return len(p), nil }

func FuzzPMI(f *testing.F) {
	f.Add("cmd=initack\ncmd=set size=2\ncmd=set rank=1\ncmd=set debug=0\ncmd=response_to_init rc=0\n" +
		"cmd=my_kvsname kvsname=k\ncmd=get_result value=(vector,(0,2,1))\ncmd=barrier_out\n" +
		"cmd=get_result rc=0 value=SECRET,192.0.2.1:7400,[2001:db8::1]:7400\n")
	f.Add("cmd=initack rc=-1 msg=no\n")
	f.Fuzz(func(t *testing.T, replies string) {
		p := newPMI(recital{text: strings.NewReader(replies)})
		rank, size := p.identify("0")
		p.start()
		p.oneHost()
		key, addrs, err := parseInvitation(p.broadcast(rank, ""))
		if p.err == nil && err == nil {
			require.True(t, 0 <= rank && rank < size && size <= maxRanks)
			require.NotEmpty(t, key)
			for _, addr := range addrs {
				require.Equal(t, "tcp", handshake.Network(addr))
			}
		}
	})
}

func FuzzFirstHost(f *testing.F) {
	f.Add("r[1-2]n[07,09],login")
	f.Fuzz(func(t *testing.T, list string) { require.NotContains(t, firstHost(list), ",") })
}
