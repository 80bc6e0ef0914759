// Package shm moves frames through memory that ranks share: the heap, when they
// are goroutines, and a sealed memfd, when they are processes on one Linux host.
package shm

import (
	"context"
	"sync/atomic"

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

	touched []*link // since the last Flush
	fence   memory.Fence
}

// board is what a rank shows to all its peers.
type board struct {
	*status
	// contacted says, by peer, that the pair's memory is in use. Looking at that
	// memory any sooner would make the kernel provide it.
	contacted []uint32
}

// status has a cache line to itself, and is rarely written.
type status struct {
	sleeping uint32
	revoked  uint32
	_        [memory.CacheLine - 8]byte
}

func (e *endpoint) init(h host, self, ranks int, g geometry, boards []byte) {
	*e = endpoint{host: h, self: self, geometry: g, boards: boardsIn(boards, ranks), links: make([]*link, ranks)}
}

// Poll has nothing to do: frames appear by themselves.
func (*endpoint) Poll() (bool, error) { return false, nil }

// Flush wakes the sleeping peers that have something new. A sleeper announces
// itself and then looks; we publish and then look; so one sees the other.
func (e *endpoint) Flush() {
	if len(e.touched) == 0 {
		return
	}
	e.fence.Wait()
	for _, l := range e.touched {
		if atomic.LoadUint32(&l.status.sleeping)&l.news != 0 && atomic.SwapUint32(&l.status.sleeping, 0) != 0 {
			e.host.wake(l.peer)
		}
		l.news = 0
	}
	e.touched = e.touched[:0]
}

func (e *endpoint) Arm() bool {
	wants := wantsFrames
	for _, l := range e.links {
		if l != nil && l.refused {
			wants |= wantsRoom
		}
	}
	sleeping := &e.boards[e.self].sleeping
	atomic.StoreUint32(sleeping, wants)
	for _, l := range e.links {
		if l != nil && l.hasNews() {
			atomic.StoreUint32(sleeping, 0)
			return false
		}
	}
	return true
}

func (e *endpoint) revoke() { atomic.StoreUint32(&e.boards[e.self].revoked, 1) }

func (l *link) peerRevoked() bool { return atomic.LoadUint32(&l.status.revoked) != 0 }
