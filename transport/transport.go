// Package transport is the small interface that moves bytes between two ranks.
// A transport knows nothing of schedules, collectives or message matching.
//
// One goroutine at a time calls a Transport and its Links, and no method blocks
// unless its comment says so.
package transport

import "fmt"

// Header is the fixed part of a frame. It means nothing to a transport. It is
// a struct of words so that it travels in registers.
type Header struct{ A, B, C uint64 }

// MinBody is the smallest Limits.Body that a link may have.
const MinBody = 1024

// Limits are a link's sizes in bytes. Both ends report the same, and they
// never change.
type Limits struct {
	// Body is the longest frame body.
	Body int
	// Lead, if not zero, is a shorter body for the first frames of a message, which
	// lets the receiver start sooner.
	Lead int
	// Eager is the longest message that is worth sending in frames before its
	// receiver is known to be ready. It is at most 1 MiB.
	Eager int
}

// Link is a reliable, ordered stream of frames to and from one other rank.
type Link interface {
	Limits() Limits

	// Send copies one frame, or reports false if there is no room for it yet.
	// Room appears as the peer releases frames. The frame may be held back
	// until Flush.
	Send(h Header, body []byte) bool

	// Peek returns the oldest frame that has not been released, and makes no
	// system call. The body may have any alignment. It stays valid, also across
	// Send and Flush, until Release or Poll.
	Peek() (h Header, body []byte, ok bool)

	// Release discards the frame that Peek returned.
	Release()
}

// Transport is one rank's end of its links.
type Transport interface {
	// Link returns the link to peer, the same one on every call, or an error
	// that says why there is none. Both ranks reach the same verdict. It is
	// called for every peer, so connections and buffers wait for first use.
	Link(peer int) (Link, error)

	// Poll does whatever input and output is possible now, and reports whether
	// any happened. An error is final; a *PeerError blames another rank.
	Poll() (moved bool, err error)

	// Flush pushes out what Send, Release and Place held back. What cannot leave
	// yet leaves during later calls of Poll.
	Flush()

	// Arm prepares for the caller to sleep. It reports false if Poll or Peek may
	// already have something new. Otherwise Config.Wake is called as soon as
	// they may: a frame or an error, a finished placement, room on a link that
	// refused a frame, or a chance to push out held frames. Waiting uses no CPU.
	// The caller may go on using an armed transport.
	Arm() bool

	// Revoke blocks until no buffer that was lent, advertised or being placed
	// can be written, or read and reported as a success. It does not depend on
	// any other process. Only Close may follow.
	Revoke()

	// Close revokes, then blocks until the transport's goroutines, descriptors
	// and memory are released. Frames still on their way may be lost.
	Close() error
}

// Prefetcher is a Link on which Peek is quicker if it is announced.
type Prefetcher interface {
	// Prefetch says that Peek will soon be called. It changes nothing else.
	Prefetch()
}

// Passive is a Transport whose Poll and Flush never do anything, so that calling
// them can be saved.
type Passive interface{ Passive() }

// PeerError says that a peer is gone, unreachable or broke the wire format.
type PeerError struct {
	Peer int
	Err  error
}

func (e *PeerError) Error() string { return fmt.Sprintf("link to rank %d: %v", e.Peer, e.Err) }

func (e *PeerError) Unwrap() error { return e.Err }
