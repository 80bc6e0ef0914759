// Package shm moves frames through memory that ranks share: the heap, when they
// are goroutines, and a sealed memfd, when they are processes on one Linux host.
package shm

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport"
)

// Open is a transport.Opener.
func Open(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
	if cfg.InProcess {
		return openGoroutines(ctx, cfg)
	}
	return openProcesses(ctx, cfg)
}

// Describe says, in lines of text, what the transport can do on this machine.
func Describe() string {
	return "goroutine ranks: available, with one copy of long messages\nprocesses: " + describeProcesses()
}

// What a sleeping rank wants to be woken for.
const (
	wantsFrames uint32 = 1 << iota
	wantsRoom
)

// host is what the two kinds of rank do differently. Ranks are numbered from zero
// on each host.
type host interface {
	// pairMemory returns the zeroed memory that two ranks share.
	pairMemory(low, high int) []byte
	wake(rank int)
}

// endpoint is the part of a transport that both kinds of rank have.
type endpoint struct {
	host     host
	self     int
	geometry geometry
	boards   []board
	links    []*link // by rank on this host; nil for self

	lookAgain *time.Timer
}

// board is what a rank shows to all its peers.
type board struct {
	*status
	// contacted says, by peer, that the pair's memory is in use. Looking at that
	// memory any sooner would make the kernel provide it.
	contacted []uint32
	seat      *seat // the one that it uses
}

// status begins with a pair of cache lines that is read often and rarely written.
type status struct {
	sleeping uint32
	revoked  uint32
	_        [2*memory.CacheLine - 8]byte
	ownSeat  seat
}

// seat says whose turn it is on a CPU. Ranks that are bound to the same one share a
// seat, and any other rank has its own.
//
// A switch takes longer than several messages, so whoever leaves names the rank that
// followed it last time. Peers can then wait for that one while it is still on its way.
type seat struct {
	// turn holds the rank that left last, above the one that came or is expected. Here
	// ranks count from one, and zero is nobody.
	turn uint32
	// successor belongs to the rank whose board this is, whichever seat it uses.
	successor uint32
	_         [2*memory.CacheLine - 8]byte
}

func (e *endpoint) init(h host, self, ranks int, g geometry, boards []byte, wake func()) {
	*e = endpoint{host: h, self: self, geometry: g, boards: boardsIn(boards, ranks), links: make([]*link, ranks)}
	e.lookAgain = time.AfterFunc(math.MaxInt64, wake)
}

// Frames appear by themselves, and Send holds nothing back.
func (*endpoint) Passive()            {}
func (*endpoint) Poll() (bool, error) { return false, nil }
func (*endpoint) Flush()              {}

// A sleeper says so and then looks for frames; a sender publishes and then looks for
// sleepers. With a fence on both sides, one would always see the other. The sender
// saves its fence, so its frame can be a moment late, and the sleeper looks once more
// after far longer than a CPU holds back a store.
const secondLook = time.Millisecond

func (e *endpoint) Arm() bool {
	wants := wantsFrames
	for _, l := range e.links {
		if l != nil && l.refused {
			wants |= wantsRoom
		}
	}
	sleeping := &e.boards[e.self].sleeping
	announced := atomic.SwapUint32(sleeping, wants)
	for _, l := range e.links {
		if l != nil && l.hasNews() {
			atomic.StoreUint32(sleeping, 0)
			return false
		}
	}
	if wants&^announced != 0 {
		e.lookAgain.Reset(secondLook)
	}
	return true
}

func (e *endpoint) revoke() {
	atomic.StoreUint32(&e.boards[e.self].revoked, 1)
	e.lookAgain.Stop()
}

func (l *link) peerRevoked() bool { return atomic.LoadUint32(&l.status.revoked) != 0 }
