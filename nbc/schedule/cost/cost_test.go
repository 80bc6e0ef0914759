package cost_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
	"github.com/rondo-hpc/rondo/nbc/schedule/cost"
)

const latency, overhead, gap, perByte, copying, reducing = 1000, 30, 50, 7, 2, 3

var (
	network = cost.LogGP{Latency: latency, Overhead: overhead, Gap: gap, PerByte: perByte, Copy: copying, Reduce: reducing}
	a, b    = schedule.Operand{Slot: schedule.Buffer(0)}, schedule.Operand{Slot: schedule.Buffer(1)}
)

type steps func(s *schedule.Builder, rank int)

func simulate(t *testing.T, size int, hosts []int, emit steps) (cost.Prediction, error) {
	schedules := make([]*schedule.Schedule, size)
	for rank := range schedules {
		var s schedule.Builder
		s.Reset(schedule.Header{Name: "test", Rank: rank, Size: size, Elem: 1})
		emit(&s, rank)
		var err error
		schedules[rank], err = s.Build()
		require.NoError(t, err)
	}
	job, err := cost.Load(schedules)
	if err != nil {
		return cost.Prediction{}, err
	}
	return job.Simulate(cost.Machine{Network: network, Hosts: hosts, Local: cost.LogGP{Latency: 5}})
}

// messages sends n bytes along each edge, all in one round.
func messages(n uint64, edges ...[2]int) steps {
	return func(s *schedule.Builder, rank int) {
		for _, e := range edges {
			switch rank {
			case e[0]:
				s.Send(e[1], 0, a, n)
			case e[1]:
				s.Recv(e[0], 0, b, n)
			}
		}
	}
}

func TestTimesWorkedOutFromTheModel(t *testing.T) {
	const hop = 2*overhead + latency
	for name, test := range map[string]struct {
		emit  steps
		hosts []int
		want  float64
	}{
		"nothing":                  {emit: messages(0)},
		"one message":              {emit: messages(100, [2]int{0, 1}), want: hop + 100*perByte},
		"full duplex":              {emit: messages(100, [2]int{0, 1}, [2]int{1, 0}), want: hop + 100*perByte},
		"short ones keep the gap":  {emit: messages(0, [2]int{0, 1}, [2]int{0, 2}, [2]int{0, 3}), want: hop + 2*gap},
		"long ones queue to leave": {emit: messages(100, [2]int{0, 1}, [2]int{0, 2}, [2]int{0, 3}), want: hop + 300*perByte},
		"and queue to arrive":      {emit: messages(100, [2]int{1, 0}, [2]int{2, 0}, [2]int{3, 0}), want: hop + 300*perByte},
		"pairs apart":              {emit: messages(100, [2]int{0, 2}, [2]int{1, 3}), want: hop + 100*perByte},
		"pairs sharing ports":      {emit: messages(100, [2]int{0, 2}, [2]int{1, 3}), hosts: []int{7, 7, 9, 9}, want: hop + 200*perByte},
		"pairs on one host":        {emit: messages(100, [2]int{0, 2}, [2]int{1, 3}), hosts: []int{7, 9, 7, 9}, want: 5},
		"a relay that reduces": {want: 3*(hop+100*perByte+100*reducing) + 10*copying + 20*reducing, emit: func(s *schedule.Builder, rank int) {
			if rank == 0 {
				s.Copy(a, b, 10)
				s.EndRound()
				s.Reduce(a, a, b, 20)
			} else {
				s.RecvReduce(rank-1, 0, a, b, 100, schedule.IncomingFirst)
			}
			if s.EndRound(); rank < 3 {
				s.Send(rank+1, 0, a, 100)
			}
		}},
		"a message that came early": {want: 5000*copying + 100*perByte + overhead, emit: func(s *schedule.Builder, rank int) {
			if rank == 1 {
				s.Copy(a, b, 5000)
				s.EndRound()
			}
			messages(100, [2]int{0, 1})(s, rank)
		}},
	} {
		p, err := simulate(t, 4, test.hosts, test.emit)
		require.NoError(t, err, name)
		assert.InDelta(t, test.want, p.Seconds*1e12, 0.01, name)
	}
}

func TestCountsTraffic(t *testing.T) {
	p, err := simulate(t, 3, []int{0, 0, 1}, messages(100, [2]int{0, 1}, [2]int{0, 2}))
	require.NoError(t, err)
	assert.Equal(t, 2, p.Messages)
	assert.EqualValues(t, 100, p.Crossing)
}

func TestRefusesWhatCannotRun(t *testing.T) {
	_, err := simulate(t, 2, nil, func(s *schedule.Builder, rank int) { s.Send(1-rank, 0, a, 1) })
	assert.ErrorIs(t, err, check.ErrUnmatched)

	_, err = simulate(t, 2, nil, func(s *schedule.Builder, rank int) {
		s.Recv(1-rank, 0, a, 1)
		s.EndRound()
		s.Send(1-rank, 0, a, 1)
	})
	assert.ErrorIs(t, err, check.ErrDeadlock)

	_, err = simulate(t, 2, []int{0}, messages(0))
	assert.ErrorContains(t, err, "2 ranks need 2 hosts, not 1")
}
