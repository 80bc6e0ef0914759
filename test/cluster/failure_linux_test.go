package cluster

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

// prompt is far more than noticing a failure takes on a loaded machine, and far
// less than any timeout. BenchmarkNoticingAKill has the real figure.
const prompt = 10 * time.Second

// fault is a way for one rank to fail.
type fault string

const (
	killed  fault = "killed"
	exited  fault = "exited"
	aborted fault = "aborted"
	stopped fault = "stopped"
)

// strike makes victim fail, checks how every rank ends, and returns how long
// the slowest survivor took to notice.
func (j *job) strike(f fault, victim int) time.Duration {
	struck := time.Now()
	var survivors []report
	switch f {
	case killed, exited:
		if f == killed {
			j.signal(victim, syscall.SIGKILL)
		} else {
			j.tell(victim, exit)
		}
		_, _ = j.end(victim)
		survivors = j.reports(victim)
		assertBlame(j.t, survivors, nbc.ErrPeerLost, victim)
	case aborted:
		j.tell(victim, abort)
		survivors = j.reports()
		assertBlame(j.t, survivors, nbc.ErrAborted, victim)
		for _, r := range survivors {
			assert.Contains(j.t, r.Err, errOrdered.Error())
		}
	case stopped: // that is no failure until the others run out of patience
		j.stop(victim)
		for rank := range j.ranks {
			if rank != victim {
				j.tell(rank, giveUp)
			}
		}
		survivors = j.reports(victim)
		for _, r := range survivors {
			assert.Equal(j.t, nbc.ErrAborted.Error(), r.Kind, "rank %d: %s", r.Rank, r.Err)
		}
		j.signal(victim, syscall.SIGCONT)
		assert.NotEmpty(j.t, j.report(victim).Kind, "the resumed rank must fail too")
	}
	delay := slowest(survivors, struck)
	assert.Less(j.t, delay, prompt)
	return delay
}

func eachFault(t *testing.T, faults []fault, victims []int, check func(t *testing.T, transport string, f fault, victim int)) {
	for _, transport := range processTransports {
		for _, f := range faults {
			for _, victim := range victims {
				t.Run(fmt.Sprint(transport, "/", f, "/", victim), func(t *testing.T) {
					t.Parallel()
					check(t, transport, f, victim)
				})
			}
		}
	}
}

func ringOf4(transport string) setup {
	return setup{script: script{Play: allreduces, Bytes: 16 << 20}, size: 4, transport: transport, env: []string{"RONDO_ALGORITHM=allreduce=ring"}}
}

// Rank 0 is no neighbour of rank 2.
func TestFailureInARingReachesEveryRank(t *testing.T) {
	eachFault(t, []fault{killed, exited, aborted, stopped}, []int{2}, func(t *testing.T, transport string, f fault, victim int) {
		startUnderWay(t, ringOf4(transport)).strike(f, victim)
	})
}

func TestFailureReachesRanksThatNeverTalked(t *testing.T) {
	eachFault(t, []fault{killed, exited, aborted}, []int{0, 3}, func(t *testing.T, transport string, f fault, victim int) {
		startUnderWay(t, setup{script: script{Play: silence}, size: 6, transport: transport}).strike(f, victim)
	})
}

func TestFirstCollectiveWithAnExitedPeerFails(t *testing.T) {
	eachFault(t, []fault{exited}, []int{0, 1}, func(t *testing.T, transport string, _ fault, victim int) {
		j := startUnderWay(t, setup{script: script{Play: firstInPart}, size: 2, transport: transport})
		j.tell(victim, exit)
		_, err := j.end(victim)
		require.NoError(t, err)
		j.tell(1-victim, proceed)
		assertBlame(t, j.reports(victim), nbc.ErrPeerLost, victim)
	})
}

// The ranks have never exchanged a frame, so on TCP the handshake hangs.
func TestDeadlineNamesASuspendedPeer(t *testing.T) {
	needProcesses(t)
	t.Parallel()
	var jobs []*job
	for _, transport := range processTransports {
		for victim := range 2 {
			j := startUnderWay(t, setup{script: script{Play: firstCall}, size: 2, transport: transport})
			j.stop(victim)
			jobs = append(jobs, j)
		}
	}
	began := time.Now()
	for i, j := range jobs {
		j.tell(1-i%2, proceed)
	}
	for i, j := range jobs {
		victim := i % 2
		r := j.report(1 - victim)
		assert.WithinRange(t, r.Ended, began.Add(firstCallDeadline), began.Add(firstCallDeadline+prompt))
		assert.Equal(t, []int{victim}, r.Awaited)
		assert.Regexp(t, fmt.Sprintf("Ibarrier.*waiting for rank %d.*deadline exceeded", victim), r.Err)
	}
}

func BenchmarkNoticingAKill(b *testing.B) {
	for _, transport := range processTransports {
		b.Run(transport, func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				worst = max(worst, startUnderWay(b, ringOf4(transport)).strike(killed, 2))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(worst.Seconds()*1e3, "worst-ms")
		})
	}
}
