package engine

import (
	"cmp"

	"github.com/rondo-hpc/rondo/transport"
)

// peer is the protocol's state for one other rank.
type peer struct {
	link     transport.Link
	limits   transport.Limits
	oneFrame int // the longest message that is a single frame
	engaged  bool
	flowing  bool // a message from it has met its receive since the last sweep
	used     bool // a message has gone to it
	awaited  int  // transfers and syncs that a frame from it will advance

	window int // the credit that each side starts with

	// Sending.
	credit   int
	controls []control // go before anything else, and need no credit
	outbox   queue     // sends that have their credit
	streams  queue     // accepted sends that travel in data frames
	blocked  queue     // sends without credit
	waiting  table     // the same sends, by key
	asks     table     // asks that came before their send

	controlsSent int   // how many of controls have gone
	uninvited    table // sends that await their invitation
	invitations  table // those that came before their send

	// Receiving.
	posted  table
	early   table
	filling *transfer // the eager message that more frames belong to
	allowed int       // the credit that the peer has, once it hears of all grants
	lag     lag
	owed    int // credit that we could grant

	prefetcher transport.Prefetcher
	placer     transport.Placer
	lender     transport.Lender
	visible    transport.Visible // nil if it is never seen to run beside us
	placements int
	syncing    bool
	rank       int
	transport  int
}

func (p *peer) init(rank int, route Route) {
	*p = peer{link: route.Link, limits: route.Link.Limits(), rank: rank, transport: route.Transport}
	p.prefetcher, _ = route.Link.(transport.Prefetcher)
	p.placer, _ = route.Link.(transport.Placer)
	p.lender, _ = route.Link.(transport.Lender)
	if v, ok := route.Link.(transport.Visible); ok && !v.Rival() {
		p.visible = v
	}
	p.limits.Lead = cmp.Or(p.limits.Lead, p.limits.Body)
	p.oneFrame = min(p.limits.Lead, p.limits.Eager)
	p.window = 4 * max(p.limits.Eager, 4*messageCost)
	p.credit, p.allowed = p.window, p.window
}

func (p *peer) hasOutput() bool {
	return len(p.controls) > 0 || p.outbox.head != nil || p.streams.head != nil
}
