package job

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// together runs f for each rank at once.
func together(ranks int, f func(rank int)) {
	var running sync.WaitGroup
	for rank := range ranks {
		running.Go(func() { f(rank) })
	}
	running.Wait()
}

// form joins all ranks, and closes them when the test ends.
func form(t *testing.T, ranks int, join func(rank int) (*Job, error)) []*Job {
	t.Helper()
	jobs, errs := make([]*Job, ranks), make([]error, ranks)
	together(ranks, func(rank int) {
		if jobs[rank], errs[rank] = join(rank); errs[rank] == nil {
			t.Cleanup(jobs[rank].Close)
		}
	})
	for _, err := range errs {
		require.NoError(t, err)
	}
	return jobs
}

// tcpMeeting returns each rank's view of a meeting on a new loopback port.
func tcpMeeting(t *testing.T, size int) func(rank int) meeting {
	l, err := listen(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { l.Close() })
	key := []byte(rand.Text())
	return func(rank int) meeting {
		return meeting{rank: rank, size: size, key: key, listener: l, addrs: []string{l.Addr().String()}}
	}
}

func overTCP(t *testing.T, size int) []*Job {
	meet := tcpMeeting(t, size)
	return form(t, size, func(rank int) (*Job, error) { return meet(rank).attend(t.Context()) })
}

func overUnix(t *testing.T, size int) []*Job {
	needUnixSockets(t)
	id := rand.Text()
	return form(t, size, func(rank int) (*Job, error) {
		return (&launch{rank: rank, size: size, id: id, oneHost: true}).join(t.Context(), Options{})
	})
}

// everyWay runs a test on a job formed in each way.
func everyWay(t *testing.T, size int, test func(*testing.T, []*Job)) {
	t.Run(fmt.Sprint("memory/", size), func(t *testing.T) { test(t, Local(size)) })
	t.Run(fmt.Sprint("unix/", size), func(t *testing.T) { test(t, overUnix(t, size)) })
	t.Run(fmt.Sprint("tcp/", size), func(t *testing.T) { test(t, overTCP(t, size)) })
}

// requireWorks takes a job through every exchange to its orderly end.
func requireWorks(t *testing.T, jobs []*Job) {
	t.Helper()
	part := func(rank int) []byte { return bytes.Repeat([]byte{byte(rank)}, rank%3*100) }
	check := func(parts [][]byte, err error) {
		if assert.NoError(t, err) && assert.Len(t, parts, len(jobs)) {
			for rank, got := range parts {
				assert.Equal(t, string(part(rank)), string(got))
				clear(got) // Nobody else may notice.
			}
		}
	}
	together(len(jobs), func(rank int) {
		j := jobs[rank]
		assert.Equal(t, []int{rank, len(jobs)}, []int{j.Rank(), j.Size()})
		assert.Equal(t, jobs[0].Secret(), j.Secret())
		assert.True(t, j.Addr().IsLoopback())
		for range 3 {
			check(j.Allgather(t.Context(), part(rank)))
		}
		if parts, err := j.Gather(t.Context(), part(rank)); rank == 0 {
			check(parts, err)
		} else {
			assert.NoError(t, err)
			assert.Nil(t, parts)
		}
		assert.NoError(t, j.Leave(t.Context()))
		j.Close()
	})
	for _, j := range jobs {
		require.Nil(t, j.Failure())
	}
}

func awaitFailure(j *Job) *Failure {
	<-j.Failed()
	return j.Failure()
}

func TestExchanges(t *testing.T) {
	for _, size := range []int{1, 2, 5, 33} {
		everyWay(t, size, requireWorks)
	}
}

func TestLargeGather(t *testing.T) {
	big := bytes.Repeat([]byte("0123456"), 300_001)
	everyWay(t, 2, func(t *testing.T, jobs []*Job) {
		together(2, func(rank int) {
			parts, err := jobs[rank].Gather(t.Context(), big)
			if assert.NoError(t, err) && rank == 0 {
				assert.True(t, bytes.Equal(big, parts[1]))
			}
		})
	})
}

func TestSecretIsFreshForEachJob(t *testing.T) {
	assert.NotEqual(t, Local(1)[0].Secret(), Local(1)[0].Secret())
	var secrets []string
	for range 2 {
		meet := tcpMeeting(t, 2)
		jobs := form(t, 2, func(rank int) (*Job, error) {
			m := meet(rank)
			m.key = []byte("long-lived")
			return m.attend(t.Context())
		})
		secrets = append(secrets, string(jobs[0].Secret()))
	}
	assert.NotEqual(t, secrets[0], secrets[1])
}

func TestFirstCauseReachesAllThoughEachClosesAtOnce(t *testing.T) {
	for _, culprit := range []int{0, 3} {
		everyWay(t, 8, func(t *testing.T, jobs []*Job) {
			together(len(jobs), func(rank int) {
				j := jobs[rank]
				defer j.Close()
				if rank == culprit {
					j.Fail([]byte("disk full"))
				}
				_, err := j.Allgather(t.Context(), nil)
				assert.Equal(t, &Failure{Rank: culprit, Report: []byte("disk full")}, err)
				j.Fail([]byte("an echo"))
				assert.Equal(t, err, j.Failure())
			})
		})
	}
}

func TestRankThatDoesNotLeaveIsLost(t *testing.T) {
	for _, culprit := range []int{0, 3} {
		everyWay(t, 5, func(t *testing.T, jobs []*Job) {
			together(len(jobs), func(rank int) {
				defer jobs[rank].Close()
				if rank != culprit {
					assert.EqualError(t, jobs[rank].Leave(t.Context()),
						fmt.Sprintf("rank %d exited or was killed without closing the job", culprit))
				}
			})
		})
	}
}

func TestOverlongReportIsCut(t *testing.T) {
	everyWay(t, 2, func(t *testing.T, jobs []*Job) {
		jobs[1].Fail(make([]byte, maxReport+1))
		assert.Len(t, awaitFailure(jobs[0]).Report, maxReport)
	})
}

func TestDifferentExchangesFailTheJob(t *testing.T) {
	everyWay(t, 2, func(t *testing.T, jobs []*Job) {
		together(2, func(rank int) {
			_, err := jobs[rank].exchange(t.Context(), []kind{kindGather, kindLeave}[rank], nil)
			assert.ErrorContains(t, err, "gather")
			assert.ErrorContains(t, err, "leave")
		})
	})
}

func TestAbandonedExchangeIsNotResumed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	j := Local(2)[1]
	_, err := j.Allgather(ctx, nil)
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorIs(t, j.Leave(t.Context()), errAbandoned)
}

// bareRank joins as a rank that does only what the test sends for it.
func bareRank(t *testing.T, m meeting) (net.Conn, *wire) {
	conn, err := m.findHub(t.Context())
	require.NoError(t, err)
	w := newWire(conn)
	t.Cleanup(w.close)
	w.send(message{kind: kindJoin, rank: m.rank, parts: [][]byte{[]byte(strconv.Itoa(m.size))}})
	return conn, w
}

// withBareRank forms a job of four whose rank 1 is bare, and returns the others.
func withBareRank(t *testing.T) (net.Conn, *wire, []*Job) {
	meet := tcpMeeting(t, 4)
	var conn net.Conn
	var w *wire
	var bare sync.WaitGroup
	bare.Go(func() { conn, w = bareRank(t, meet(1)) })
	jobs := form(t, 3, func(i int) (*Job, error) { return meet([]int{0, 2, 3}[i]).attend(t.Context()) })
	bare.Wait()
	return conn, w, jobs
}

func TestRankThatStopsReadingHoldsUpNobody(t *testing.T) {
	conn, w, jobs := withBareRank(t)
	defer conn.Close()
	w.send(message{kind: kindAllgather, rank: 1, parts: [][]byte{make([]byte, 12<<20)}}) // More than a socket holds.
	together(3, func(i int) {
		_, err := jobs[i].Allgather(t.Context(), nil)
		assert.NoError(t, err)
	})
	jobs[2].Fail([]byte("why"))
	for _, j := range jobs {
		assert.Equal(t, 3, awaitFailure(j).Rank)
	}
}

func TestMalformedMessageBlamesItsSender(t *testing.T) {
	for name, m := range map[string]message{
		"unknown kind":   {kind: numKinds, rank: 1},
		"another's rank": {kind: kindFail, rank: 2, parts: [][]byte{nil}},
		"hub's kind":     lost(1, "x"),
		"no part":        {kind: kindAllgather, rank: 1},
		"long report":    {kind: kindFail, rank: 1, parts: [][]byte{make([]byte, maxReport+1)}},
	} {
		t.Run(name, func(t *testing.T) {
			_, w, jobs := withBareRank(t)
			w.send(m)
			for _, j := range jobs {
				assert.Regexp(t, "^rank 1 .*malformed", awaitFailure(j).Error())
			}
		})
	}
}
