// Package cost simulates a whole job's schedules under the LogGP model, to predict their time at sizes that cannot be
// run. Its figures are predictions and never measurements.
//
// Every rank has one CPU, and starts at time 0. It starts a round's steps in order, then takes in the round's messages
// as they arrive. A message costs the CPU an overhead at each end, and occupies the sender's port and then the
// receiver's for its length, or for the gap if that is longer. A send is done when it has left the port, but it enters
// the receiver's only once its receive has started. The network between the ports is never congested, and memory has no caches.
package cost

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

// LogGP is the parameters of a fabric and of the CPUs at its ends, in picoseconds.
type LogGP struct {
	Latency  int64 // L: from a message's leaving to its arriving
	Overhead int64 // o: CPU time to send a message, and again to receive it
	Gap      int64 // g: least time between messages through a port
	PerByte  int64 // G: a port's time per byte
	Copy     int64 // CPU time per byte copied
	Reduce   int64 // CPU time per byte reduced
}

// A Machine is what a job runs on.
type Machine struct {
	Network LogGP
	// Hosts labels each rank's host. Ranks with one label share a port to the network, and reach each other through
	// ports of their own, with the parameters of Local. Nil gives each rank a host.
	Hosts []int
	Local LogGP
}

// A Prediction is the outcome of a simulation.
type Prediction struct {
	Seconds  float64 // until the last rank finishes
	Messages int     // in the whole job
	Crossing uint64  // bytes sent through the network
}

// A Job is the schedules of all ranks, with their messages paired.
type Job struct {
	schedules []*schedule.Schedule
	messages  []message
	first     []int32   // each rank's first send; the rest follow in order
	receives  [][]int32 // each rank's, in order
}

type message struct {
	from, to int32
	n        uint64
	reduced  bool
}

// Load prepares the schedules of all ranks, in rank order, for simulation.
func Load(schedules []*schedule.Schedule) (*Job, error) {
	pairs, err := check.Messages(schedules)
	if err != nil {
		return nil, err
	}
	j := &Job{
		schedules: schedules,
		messages:  make([]message, len(pairs)),
		first:     make([]int32, len(schedules)),
		receives:  make([][]int32, len(schedules)),
	}
	for i, p := range slices.Backward(pairs) {
		j.messages[i] = message{int32(p.Send.Rank), int32(p.Recv.Rank), p.Len, p.Reduced}
		j.first[p.Send.Rank] = int32(i)
		j.receives[p.Recv.Rank] = append(j.receives[p.Recv.Rank], int32(i))
	}
	for _, receives := range j.receives {
		slices.SortFunc(receives, func(a, b int32) int { return cmp.Compare(pairs[a].Recv.Round, pairs[b].Recv.Round) })
	}
	return j, nil
}

// Simulate predicts how the job would run on m.
func (j *Job) Simulate(m Machine) (Prediction, error) {
	if m.Hosts != nil && len(m.Hosts) != len(j.schedules) {
		return Prediction{}, fmt.Errorf("%d ranks need %[1]d hosts, not %d", len(j.schedules), len(m.Hosts))
	}
	s := newSimulation(j, m)
	s.run()
	p := Prediction{Messages: len(j.messages), Crossing: s.crossing}
	for i, r := range s.ranks {
		if r.awaited > 0 {
			return Prediction{}, fmt.Errorf("%w: rank %d waits for a message that is never sent", check.ErrDeadlock, i)
		}
		p.Seconds = max(p.Seconds, r.clock/1e12)
	}
	return p, nil
}
