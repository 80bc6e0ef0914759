package cost

import (
	"cmp"
	"slices"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// A simulation handles messages in order of time, because ranks compete for ports. Times are in picoseconds.
type simulation struct {
	*Job
	machine  Machine
	ranks    []rank
	flights  []flight // one for each message
	queue    queue
	order    []int32 // finishRound's, kept for its memory
	crossing uint64
}

type rank struct {
	next        schedule.Step
	clock       float64 // when its CPU is free
	drained     float64 // when its sends have left
	nextSend    int32
	round       []int32 // the receives of this round
	later       []int32
	awaited     int // this round's messages whose times are not yet known
	own, shared *port
}

// A port holds the times at which it is free again, in each direction.
type port struct{ out, in float64 }

type flight struct {
	time         float64 // when it can enter the receiver's port, and then when it is through
	sent, posted bool    // whether it has left, and whether its receive has started
}

func newSimulation(j *Job, m Machine) *simulation {
	s := &simulation{Job: j, machine: m, ranks: make([]rank, len(j.schedules)), flights: make([]flight, len(j.messages))}
	hosts := map[int]*port{}
	for i := range s.ranks {
		r := &s.ranks[i]
		*r = rank{next: j.schedules[i].First(), nextSend: j.first[i], later: j.receives[i], own: new(port)}
		r.shared = r.own
		if m.Hosts != nil {
			if hosts[m.Hosts[i]] == nil {
				hosts[m.Hosts[i]] = new(port)
			}
			r.shared = hosts[m.Hosts[i]]
		}
	}
	return s
}

// route returns what a message travels through.
func (s *simulation) route(m message) (link *LogGP, out, in *port) {
	from, to := &s.ranks[m.from], &s.ranks[m.to]
	if from.shared == to.shared {
		return &s.machine.Local, from.own, to.own
	}
	return &s.machine.Network, from.shared, to.shared
}

func (s *simulation) run() {
	for i := range s.ranks {
		s.advance(&s.ranks[i])
	}
	for len(s.queue) > 0 {
		e := s.queue.pop()
		m, f := s.messages[e.message], &s.flights[e.message]
		link, out, in := s.route(m)
		wire := float64(m.n) * float64(link.PerByte)
		busy := max(wire, float64(link.Gap))
		if f.sent {
			enters := max(e.time, in.in)
			in.in, f.time = enters+busy, enters+wire
			s.settle(&s.ranks[m.to])
			continue
		}
		leaves := max(e.time, out.out)
		out.out, f.sent = leaves+busy, true
		s.meet(e.message, leaves+float64(link.Latency))
		if link == &s.machine.Network {
			s.crossing += m.n
		}
		sender := &s.ranks[m.from]
		sender.drained = max(sender.drained, leaves+wire)
		s.settle(sender)
	}
}

// meet notes the time of a message's arrival or of its receive's start. It enters the port after both.
func (s *simulation) meet(message int32, time float64) {
	f := &s.flights[message]
	if f.time = max(f.time, time); f.sent && f.posted {
		s.queue.push(event{f.time, message})
	}
}

// settle notes that one more of a rank's messages has its time.
func (s *simulation) settle(r *rank) {
	if r.awaited--; r.awaited == 0 {
		s.finishRound(r)
		s.advance(r)
	}
}

// advance runs a rank's rounds until it must wait, or ends.
func (s *simulation) advance(r *rank) {
	for r.next.Kind() != schedule.End {
		if s.startRound(r); r.awaited > 0 {
			return
		}
		s.finishRound(r)
	}
}

func (s *simulation) startRound(r *rank) {
	receives, began := 0, r.clock
	for ; r.next.Kind() != schedule.EndRound; r.next = r.next.Next() {
		switch r.next.Kind() {
		case schedule.Send:
			link, _, _ := s.route(s.messages[r.nextSend])
			r.clock += float64(link.Overhead)
			s.queue.push(event{r.clock, r.nextSend})
			r.nextSend++
			r.awaited++
		case schedule.Copy:
			r.clock += float64(r.next.Len()) * float64(s.machine.Network.Copy)
		case schedule.Reduce:
			r.clock += float64(r.next.Len()) * float64(s.machine.Network.Reduce)
		default:
			receives++
		}
	}
	r.next = r.next.Next()
	r.round, r.later = r.later[:receives], r.later[receives:]
	for _, i := range r.round {
		s.flights[i].posted = true
		s.meet(i, began)
	}
	r.awaited += receives
}

func (s *simulation) finishRound(r *rank) {
	s.order = append(s.order[:0], r.round...)
	slices.SortFunc(s.order, func(a, b int32) int { return cmp.Compare(s.flights[a].time, s.flights[b].time) })
	for _, i := range s.order {
		m := s.messages[i]
		link, _, _ := s.route(m)
		r.clock = max(r.clock, s.flights[i].time) + float64(link.Overhead)
		if m.reduced {
			r.clock += float64(m.n) * float64(link.Reduce)
		}
	}
	r.clock = max(r.clock, r.drained)
}
