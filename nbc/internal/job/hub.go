package job

import (
	"bytes"
	"crypto/rand"
	"errors"
	"net/netip"
	"slices"
	"sync"
)

// errClosed is how a rank's connection ends when the rank does.
var errClosed = errors.New("exited or was killed without closing the job")

// hub is the centre of the star.
type hub struct {
	size int
	// loopback is every rank's address if all are on one host.
	loopback netip.Addr
	// stopAdmitting, if set, frees the job's address for the next job.
	stopAdmitting func()

	mu      sync.Mutex
	members []member
	round   kind     // the exchange under way, if arrived > 0
	parts   [][]byte // by rank; not nil once that rank has arrived
	arrived int
	formed  bool
	verdict *message      // the job's last message
	told    chan struct{} // closed once every rank has been sent the verdict
}

type member struct {
	port port
	// via is the address at which a rank on another host reached the hub.
	via netip.Addr
}

func newHub(size int) *hub {
	return &hub{size: size, loopback: loopback, members: make([]member, size), parts: make([][]byte, size), told: make(chan struct{})}
}

// attach connects a rank of the hub's own process.
func (h *hub) attach(j *Job) {
	h.members[j.rank].port = direct{deliver: func(m message) {
		if m.kind == kindAllgather { // Each rank owns its result.
			m.parts = slices.Clone(m.parts)
			for i, part := range m.parts {
				m.parts[i] = bytes.Clone(part)
			}
		}
		j.receive(m)
	}}
	j.hub = direct{
		deliver: func(m message) { h.receive(j.rank, m) },
		hangUp:  func() { h.conclude(lost(j.rank, "%v", errClosed)) },
	}
}

// enrol gives a rank its place, or says why it cannot have it.
func (h *hub) enrol(rank int, m member) (refusal *message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.verdict != nil:
		return h.verdict
	case h.members[rank].port != nil:
		taken := lost(rank, "has already joined the job from another process")
		return &taken
	}
	h.members[rank] = m
	return nil
}

// receive takes a message from a rank.
func (h *hub) receive(from int, m message) {
	if last := h.apply(from, m); last != nil {
		h.conclude(*last)
	}
}

// apply returns the job's last message, if m ends the job.
func (h *hub) apply(from int, m message) *message {
	h.mu.Lock()
	defer h.mu.Unlock()
	var last message
	switch {
	case h.verdict != nil:
		return h.verdict
	case m.rank != from || len(m.parts) != 1 || m.kind == kindLost:
		last = lost(from, "%v: %v", errMalformed, m.kind)
	case m.kind == kindFail:
		last = m
	case m.kind == kindOverdue:
		if h.formed {
			return nil
		}
		last = missing(h.size, func(rank int) bool { return h.parts[rank] != nil })
	case h.parts[from] != nil || h.arrived > 0 && m.kind != h.round:
		last = lost(from, "called %v while the job was in %v", m.kind, h.round)
	default:
		h.round, h.parts[from] = m.kind, m.parts[0]
		if m.parts[0] == nil {
			h.parts[from] = []byte{}
		}
		if h.arrived++; h.arrived < h.size {
			return nil
		}
		if m.kind != kindLeave {
			h.finishRound()
			return nil
		}
		last = message{kind: kindLeave}
	}
	return &last
}

func (h *hub) finishRound() {
	parts := h.parts
	h.parts, h.arrived = make([][]byte, h.size), 0
	if h.round == kindJoin {
		h.welcome()
		return
	}
	for rank, m := range h.members {
		reply := message{kind: h.round}
		if h.round.replyParts(rank, h.size) > 0 {
			reply.parts = parts
		}
		m.port.send(reply)
	}
}

// welcome gives every rank the salt of the job's secret. Ranks on the hub's host
// may have come by loopback or a private bridge, so it also tells them the
// address that other hosts really reached.
func (h *hub) welcome() {
	h.formed = true
	salt, routed := []byte(rand.Text()), h.loopback
	if i := slices.IndexFunc(h.members, func(m member) bool { return m.via.IsValid() }); i >= 0 {
		routed = h.members[i].via
	}
	for _, m := range h.members {
		var addr []byte
		if !m.via.IsValid() {
			addr, _ = routed.MarshalBinary() // keeps the zone, and never fails
		}
		m.port.send(message{kind: kindJoin, parts: [][]byte{salt, addr}})
	}
}

// conclude ends the job with m, unless it has already ended. Rank 0 hears last:
// it may exit as soon as it does, and would take the news with it.
func (h *hub) conclude(m message) {
	h.mu.Lock()
	if h.verdict != nil {
		h.mu.Unlock()
		<-h.told
		return
	}
	h.verdict = &m
	h.mu.Unlock() // From here on the members do not change.
	defer close(h.told)
	if m.kind == kindLeave && h.stopAdmitting != nil {
		h.stopAdmitting()
	}
	var others []port
	for _, other := range h.members[1:] {
		if other.port != nil {
			other.port.send(m)
			others = append(others, other.port)
		}
	}
	flush(briefly, others...)
	h.members[0].port.send(m)
}
