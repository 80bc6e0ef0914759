package job

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/netip"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/handshake"
)

func needUnixSockets(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not name a Unix socket's peer")
	}
}

// deadline is a context whose deadline passes when the test closes it.
type deadline struct {
	context.Context
	passed chan struct{}
}

func (d deadline) Done() <-chan struct{} { return d.passed }

func (d deadline) Err() error {
	if isClosed(d.passed) {
		return context.DeadlineExceeded
	}
	return nil
}

func TestMissingRanksAreNamedOnEveryRank(t *testing.T) {
	for _, impatient := range []int{0, 3} {
		meet := tcpMeeting(t, 8)
		jobs := map[int]*Job{0: newJob(0, 8), 1: newJob(1, 8), 3: newJob(3, 8), 4: newJob(4, 8)}
		h := meet(0).host(jobs[0])
		late := deadline{context.Background(), make(chan struct{})}
		var waiting sync.WaitGroup
		for rank, j := range jobs {
			waiting.Go(func() {
				if rank != 0 && !assert.NoError(t, meet(rank).visit(t.Context(), j)) {
					return
				}
				defer j.Close()
				ctx := t.Context()
				if rank == impatient {
					ctx = late
				}
				_, err := j.awaitWelcome(ctx)
				assert.ErrorContains(t, err, "rank 2 did not join in time (missing from 8 ranks: 2, 5-7)")
				assert.Equal(t, rank == impatient, errors.Is(err, context.DeadlineExceeded))
			})
		}
		require.Eventually(t, func() bool {
			h.mu.Lock()
			defer h.mu.Unlock()
			return h.arrived == len(jobs)
		}, time.Minute, time.Millisecond)
		close(late.passed)
		waiting.Wait()
	}
}

func TestMissingRankZeroIsNamed(t *testing.T) {
	needUnixSockets(t)
	_, err := (&launch{rank: 1, size: 2, oneHost: true, id: rand.Text()}).join(t.Context(), Options{Timeout: 20 * time.Millisecond})
	assert.ErrorContains(t, err, "rank 0 could not be joined")
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestThoseWhoDoNotBelongAreToldAndHarmNobody(t *testing.T) {
	meet := tcpMeeting(t, 3)
	jobs := form(t, 3, func(rank int) (*Job, error) { return meet(rank).attend(t.Context()) })
	for want, change := range map[string]func(*meeting){
		"rank 1 has already joined":          func(*meeting) {},
		"rank 0 has a job of 3 ranks, not 9": func(m *meeting) { m.rank, m.size = 8, 9 },
		"has another secret":                 func(m *meeting) { m.key = []byte("another job's") },
	} {
		m := meet(1)
		change(&m)
		_, err := m.attend(t.Context())
		assert.ErrorContains(t, err, want)
	}
	_, err := listen(t.Context(), meet(0).addrs[0])
	assert.ErrorContains(t, err, "another rank 0")
	requireWorks(t, jobs)
}

func TestAnotherJobWithTheSameSecretIsKeptOut(t *testing.T) {
	needUnixSockets(t)
	addr := localSocket([]byte(rand.Text()))
	join := func(rank int, name string) (*Job, error) {
		l, err := detect(variables("RONDO_RANK="+strconv.Itoa(rank), "RONDO_SIZE=2", "RONDO_ADDR="+addr, "RONDO_SECRET=shared", "RONDO_JOB="+name))
		require.NoError(t, err)
		return l.join(t.Context(), Options{})
	}
	requireWorks(t, form(t, 2, func(rank int) (*Job, error) {
		if rank == 1 {
			_, err := join(1, "theirs")
			assert.ErrorIs(t, err, handshake.ErrRefused)
		}
		return join(rank, "ours")
	}))
}

func TestJobsMayFollowEachOtherAtOneAddress(t *testing.T) {
	needUnixSockets(t)
	id := rand.Text()
	together(4, func(rank int) {
		for range 10 {
			j, err := (&launch{rank: rank, size: 4, id: id, oneHost: true}).join(t.Context(), Options{})
			if !assert.NoError(t, err) {
				return
			}
			assert.NoError(t, j.Leave(t.Context()))
			j.Close()
		}
	})
}

func TestLoopbackWithoutASecretOpensNoPort(t *testing.T) {
	needUnixSockets(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	requireWorks(t, form(t, 2, func(rank int) (*Job, error) {
		return (&launch{rank: rank, size: 2, addr: taken.Addr().String()}).join(t.Context(), Options{})
	}))
}

func TestRankZeroIsFoundAmongWrongAddresses(t *testing.T) {
	otherJob := tcpMeeting(t, 2)
	others := form(t, 2, func(rank int) (*Job, error) { return otherJob(rank).attend(t.Context()) })
	silent := tcpMeeting(t, 2) // It listens, but nobody accepts.
	meet := tcpMeeting(t, 2)
	requireWorks(t, form(t, 2, func(rank int) (*Job, error) {
		m := meet(rank)
		m.addrs = []string{otherJob(0).addrs[0], silent(0).addrs[0], m.addrs[0]}
		return m.attend(t.Context())
	}))
	requireWorks(t, others)
}

// route is a connection between two made-up addresses.
type route struct {
	net.Conn
	local, remote string
}

func (r route) LocalAddr() net.Addr  { return &net.TCPAddr{IP: net.ParseIP(r.local)} }
func (r route) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(r.remote)} }

func TestRanksBesideTheHubGetTheRoutedAddress(t *testing.T) {
	routes := []route{
		{local: "127.0.1.1", remote: "127.0.0.1"},   // The host's name resolves to loopback.
		{local: "172.17.0.1", remote: "172.17.0.1"}, // Every host has this bridge.
		{local: "192.0.2.1", remote: "192.0.2.2"},
	}
	h := newHub(len(routes))
	told := make([]netip.Addr, len(routes))
	for rank, r := range routes {
		remember := direct{deliver: func(m message) { told[rank], _ = netip.AddrFromSlice(m.parts[1]) }}
		require.Nil(t, h.enrol(rank, member{port: remember, via: routedVia(r)}))
		h.receive(rank, message{kind: kindJoin, rank: rank, parts: [][]byte{nil}})
	}
	routed := netip.MustParseAddr("192.0.2.1")
	assert.Equal(t, []netip.Addr{routed, routed, {}}, told)
}
