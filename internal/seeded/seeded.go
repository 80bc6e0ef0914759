// Package seeded is a test transport that is as awkward as the contract allows. A
// seed decides its limits and abilities, and every delay and refusal. Driven from
// one goroutine, a seed always gives the same interleaving.
package seeded

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"

	"github.com/rondo-hpc/rondo/transport"
)

// Name is what the transport is registered as. The device's name is the seed.
const Name = "seeded"

func init() { transport.Register(Name, Open) }

// Open is a transport.Opener for goroutine ranks.
func Open(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
	seed, err := strconv.ParseUint(cfg.Device, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("the device must be a seed: %w", err)
	}
	n, err := transport.Share(ctx, cfg, func() *Network { return New(seed, cfg.Size) })
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.ends[cfg.Rank].wake = cfg.Wake
	return n.ends[cfg.Rank], nil
}

// Network joins some ranks.
type Network struct {
	mu       sync.Mutex
	random   *rand.Rand
	limits   transport.Limits
	capacity int // frames on a link
	ends     []*end
}

// New returns a network. Its links place if seed%3 is 1, and lend if it is 2.
func New(seed uint64, ranks int) *Network {
	n := &Network{random: rand.New(rand.NewPCG(seed, 0))}
	n.limits.Body = transport.MinBody + []int{0, 7, 3000}[n.random.IntN(3)]
	n.limits.Lead = 500 * n.random.IntN(2)
	n.limits.Eager = []int{16, n.limits.Body, 3*n.limits.Body + 1}[n.random.IntN(3)]
	n.capacity = 1 << n.random.IntN(6)
	for range ranks {
		n.ends = append(n.ends, &end{network: n, links: make([]*link, ranks), faces: make([]transport.Link, ranks)})
	}
	for rank, e := range n.ends {
		for peer := range ranks {
			if peer == rank {
				continue
			}
			l := &link{end: e, advertised: map[uint32][]byte{}}
			e.links[peer], e.faces[peer] = l, []transport.Link{l, placer{l}, lender{l}}[seed%3]
			if peer < rank {
				l.other = n.ends[peer].links[rank]
				l.other.other = l
			}
		}
	}
	return n
}

// End returns a rank's transport.
func (n *Network) End(rank int) transport.Transport { return n.ends[rank] }

// sometimes is true one time in four.
func (n *Network) sometimes() bool { return n.random.IntN(4) == 0 }

type end struct {
	network *Network
	links   []*link
	faces   []transport.Link
	wake    func()
	revoked bool
}

func (e *end) lock() func() {
	e.network.mu.Lock()
	return e.network.mu.Unlock
}

func (e *end) rouse() {
	if e.wake != nil {
		e.wake()
	}
}

func (e *end) each(visit func(*link)) {
	for _, l := range e.links {
		if l != nil {
			visit(l)
		}
	}
}

func (e *end) Link(peer int) (transport.Link, error) { return e.faces[peer], nil }

func (e *end) Poll() (moved bool, err error) {
	defer e.lock()()
	e.each(func(l *link) {
		for l.arrived < l.flushed && e.network.random.IntN(2) == 0 {
			l.arrived++
			moved = true
		}
		if len(l.placing) > 0 && e.network.sometimes() {
			l.land(e.network.random.IntN(len(l.placing)))
			moved = true
		}
	})
	return moved, nil
}

func (e *end) Flush() {
	defer e.lock()()
	e.each(func(l *link) {
		if in := l.other; in.flushed < len(in.frames) {
			in.flushed = len(in.frames)
			in.rouse()
		}
	})
}

func (e *end) Arm() bool {
	defer e.lock()()
	idle := true
	e.each(func(l *link) {
		hasRoom := l.refused && len(l.other.frames) < e.network.capacity
		l.refused = l.refused && !hasRoom
		idle = idle && !hasRoom && l.flushed == 0 && len(l.placing) == 0 && len(l.placed) == 0
	})
	return idle
}

func (e *end) Revoke() {
	defer e.lock()()
	e.revoked = true
	e.each(func(l *link) {
		clear(l.advertised)
		l.placing, l.lent = nil, nil
	})
}

func (e *end) Close() error {
	e.Revoke()
	return nil
}
