// Package verbs is the RDMA transport, written over a small Device interface.
// Package ibv supplies real devices, and package model a software one.
//
// Two ranks get a reliable connection when one first sends to the other. A small
// frame is an inline send. A longer one is copied to a bounce ring and written
// to the same place in the peer's ring. A placement is written from buffer to
// buffer. All three carry an immediate, which also returns credit, and each
// finds a receive already posted.
package verbs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"

	"github.com/rondo-hpc/rondo/transport"
)

// card is what a rank tells all others while opening.
type card struct {
	Problem    string // why it cannot use RDMA
	Address    []byte
	Network    string
	MaxMessage int
	Listener   netip.AddrPort
}

// Open opens the transport on the device that open returns. If a rank has no
// usable device, Link gives the reason at both ends of its links.
func Open(ctx context.Context, cfg transport.Config, open func(Needs) (Device, error)) (transport.Transport, error) {
	t := &endpoint{rank: cfg.Rank, ringSize: ringSize(cfg.Size), byNumber: map[uint32]*link{}}
	t.inbox.wake = cfg.Wake
	if cfg.InProcess {
		var err error
		if t.courier, err = newLocalCourier(ctx, cfg, &t.inbox); err != nil {
			return nil, err
		}
	}
	var mine card
	problem := t.openDevice(cfg, open, &mine)
	if problem != nil {
		mine.Problem = problem.Error()
	}
	cards, err := exchange(ctx, cfg, mine)
	if err != nil {
		return nil, errors.Join(err, t.Close())
	}
	if problem != nil {
		return transport.Unavailable(fmt.Errorf("rank %d cannot use RDMA: %w", cfg.Rank, errors.Join(problem, t.Close()))), nil
	}
	t.links = make([]link, cfg.Size)
	for peer := range t.links {
		t.links[peer] = link{t: t, peer: peer, card: cards[peer], maxMessage: min(mine.MaxMessage, cards[peer].MaxMessage)}
	}
	return t, nil
}

func (t *endpoint) openDevice(cfg transport.Config, open func(Needs) (Device, error), mine *card) error {
	device, err := open(Needs{Completions: completions(cfg.Size), Sends: sendDepth, Receives: receiveDepth, Inline: inlineFrame, Wake: cfg.Wake})
	if err != nil {
		return err
	}
	t.device = device
	port := device.Port()
	mine.Address, mine.Network, mine.MaxMessage = port.Address, port.Network, port.MaxMessage
	if port.MaxMessage < maxRing/4 {
		return fmt.Errorf("the port's largest message is %d bytes, and frames need %d", port.MaxMessage, maxRing/4)
	}

	sharers := uint64(1)
	if cfg.InProcess {
		sharers = uint64(cfg.Size)
	}
	limit, fixed := port.LockLimit/sharers, Pinned(cfg.Size)
	if limit < fixed {
		return fmt.Errorf("a job of %d ranks pins up to %d KiB in this process, but the memlock limit is %d KiB: raise it with `ulimit -l` or in /etc/security/limits.conf",
			cfg.Size, fixed*sharers>>10, port.LockLimit>>10)
	}
	t.budget = min((limit-fixed)/2, maxBudget)

	if !cfg.InProcess {
		sockets, err := newSocketCourier(cfg, &t.inbox)
		if err != nil {
			return err
		}
		t.courier, mine.Listener = sockets, sockets.address()
	}
	return nil
}

func exchange(ctx context.Context, cfg transport.Config, mine card) ([]card, error) {
	text, err := json.Marshal(mine)
	if err != nil {
		return nil, err
	}
	texts, err := cfg.Allgather(ctx, text)
	if err != nil {
		return nil, err
	}
	cards := make([]card, len(texts))
	for rank, text := range texts {
		if err := json.Unmarshal(text, &cards[rank]); err != nil {
			return nil, fmt.Errorf("reading the RDMA address of rank %d: %w", rank, err)
		}
	}
	return cards, nil
}
