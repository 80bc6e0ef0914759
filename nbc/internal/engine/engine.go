// Package engine runs schedules, and speaks the message protocol over any
// transport. It is a plain state machine with no goroutine, clock or socket of
// its own: nothing happens except during a call, and one goroutine calls at a
// time.
package engine

import (
	"errors"

	"github.com/rondo-hpc/rondo/transport"
)

// Route is how this rank reaches one other.
type Route struct {
	Link      transport.Link
	Transport int // index in Config.Transports
}

// Config describes a rank's place in its job.
type Config struct {
	Rank       int
	Routes     []Route // by rank; the engine fills in its own
	Transports []transport.Transport
	Tracer     Tracer // may be nil

	// Elements words a length in bytes of the type that has a message signature.
	Elements func(signature uint32, length int) string
	// Dropped makes the error for an Irecv that ends unmatched.
	Dropped func(*Fault) error
	// Abandoned is called, in place of returning, when an operator ends the goroutine.
	Abandoned func()
}

// Tracer hears of each operation's life.
type Tracer interface {
	Started(op *Operation)
	RoundEnded(op *Operation)
	Finished(op *Operation)
}

// Engine is one rank's state.
type Engine struct {
	// Fault is the first fault, or nil. After one the engine does no more work, and its
	// operations are left for Stop to finish.
	Fault *Fault

	transports []transport.Transport
	active     []transport.Transport // those that need Poll and Flush
	tracer     Tracer
	elements   func(signature uint32, length int) string
	dropped    func(*Fault) error
	abandoned  func()
	rank       int
	peers      []peer

	engaged []*peer // peers that we await, or have something to send to
	ready   []*Operation
	chores  queue // copies and reductions, done a piece at a time
	calls   uint  // of Turn and the like, to pace sweeps

	operations []*Operation // every one that may be reused
	idle       *Operation
	running    int
	inbound    int // running Irecvs
	spare      *transfer
	spareExtra *extra
	handles    handles
	buffers    bufferPool
	bounce     []byte           // aligned staging for one piece
	borrowed   transport.Lender // while a step reads from it
	small      []byte           // the body of a control frame

	groups      map[uint32]*Group
	nextGroup   uint32
	retiredSum  uint64 // Balance of the groups that are gone
	retired     [retiredGroups]*Group
	retirements uint
	unsynced    int
	probeRounds uint
	stalled     map[target]*Operation
}

// New returns an engine with no groups.
func New(cfg Config) *Engine {
	e := &Engine{
		transports: cfg.Transports,
		tracer:     cfg.Tracer,
		elements:   cfg.Elements,
		dropped:    cfg.Dropped,
		abandoned:  cfg.Abandoned,
		rank:       cfg.Rank,
		peers:      make([]peer, len(cfg.Routes)),
		groups:     map[uint32]*Group{},
		stalled:    map[target]*Operation{},
	}
	for _, t := range cfg.Transports {
		if _, passive := t.(transport.Passive); !passive {
			e.active = append(e.active, t)
		}
	}
	for rank, route := range cfg.Routes {
		if rank == cfg.Rank {
			route = Route{Link: &loopback{}, Transport: len(cfg.Transports)}
		}
		e.peers[rank].init(rank, route)
	}
	return e
}

// sweepEvery is how many calls pass between looks at the peers that nothing
// awaits. Their frames are early, and reading one early costs it a copy.
const sweepEvery = 256

// Turn does a bounded amount of work, and reports whether there was any.
func (e *Engine) Turn() bool {
	if e.Fault != nil {
		return false
	}
	moved := false
	for _, t := range e.active {
		polled, err := t.Poll()
		if err != nil {
			e.linkFailed(err)
			return false
		}
		moved = moved || polled
	}
	if e.calls++; e.calls%sweepEvery == 0 {
		moved = e.sweep() || moved
	}
	for i := 0; i < len(e.engaged); {
		p := e.engaged[i]
		moved = e.receive(p, false) || moved
		if p.hasOutput() {
			moved = e.transmit(p) || moved
		}
		if p.awaited > 0 || p.hasOutput() {
			i++
			continue
		}
		p.engaged = false
		last := len(e.engaged) - 1
		e.engaged[i] = e.engaged[last]
		e.engaged = e.engaged[:last]
	}
	if e.chores.head != nil {
		e.doChore()
		moved = true
	}
	if len(e.ready) > 0 {
		e.advanceReady()
	}
	if moved {
		e.flush()
	}
	return moved
}

// sweep reads the links that nothing awaits, but for those that the program is itself
// working through.
func (e *Engine) sweep() (moved bool) {
	for i := range e.peers {
		if p := &e.peers[i]; p.flowing {
			p.flowing = false
		} else {
			moved = e.receive(p, true) || moved
		}
	}
	return moved
}

// Sweep is a Turn that also reads every link that nothing awaits.
func (e *Engine) Sweep() bool {
	for i := range e.peers {
		e.peers[i].flowing = false
	}
	return e.sweepingTurn()
}

func (e *Engine) sweepingTurn() bool {
	e.calls = sweepEvery - 1
	return e.Turn()
}

func (e *Engine) advanceReady() {
	for i := 0; i < len(e.ready) && e.Fault == nil; i++ {
		e.advance(e.ready[i])
	}
	e.ready = e.ready[:0]
}

func (e *Engine) flush() {
	for _, t := range e.active {
		t.Flush()
	}
}

func (e *Engine) engage(p *peer) {
	if !p.engaged {
		p.engaged = true
		e.engaged = append(e.engaged, p)
	}
}

// Busy reports whether the engine has work that needs more turns.
func (e *Engine) Busy() bool { return e.running > 0 || len(e.engaged) > 0 }

// AwaitsOnlyRunning reports whether every peer that the engine waits for is known to
// have a CPU.
func (e *Engine) AwaitsOnlyRunning() bool {
	for _, p := range e.engaged { // first what costs no other CPU's cache line
		if p.visible == nil {
			return false
		}
	}
	for _, p := range e.engaged {
		if !p.visible.Running() {
			return false
		}
	}
	return true
}

// Arm prepares the transports to wake a sleeping caller. It reports false if
// there is more to do first.
func (e *Engine) Arm() bool {
	if e.Fault != nil {
		return true
	}
	if e.Sweep() {
		return false
	}
	for _, t := range e.transports {
		if !t.Arm() {
			return false
		}
	}
	return true
}

func (e *Engine) linkFailed(err error) {
	var lost *transport.PeerError
	if errors.As(err, &lost) {
		e.setFault(&Fault{Kind: LinkLost, Peers: []int{lost.Peer}, Err: lost.Err})
		return
	}
	e.setFault(&Fault{Kind: Broken, Err: err})
}
