package nbc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc/internal/engine"
	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/shm"
	"github.com/rondo-hpc/rondo/transport/tcp"
)

// connections are a rank's transports, and what they say about the job's shape.
type connections struct {
	transports []transport.Transport
	names      []string
	routes     []engine.Route
	turnTaker  transport.TurnTaker // may be nil
	hosts      []int               // nil if no host is special
	fabric     coll.Fabric
}

// reach is what a rank reports after trying a transport.
type reach struct {
	Host     int // the lowest rank that it shares memory with
	Complete bool
}

// connect gives each peer the first of the candidate transports that reaches it.
func (n *node) connect(ctx context.Context, verbsEverywhere bool) error {
	candidates := []string{n.settings.transport}
	if n.settings.transport == "auto" {
		candidates = []string{"shm", "tcp"}
		if verbsEverywhere {
			candidates = slices.Insert(candidates, 1, "verbs")
		}
	}
	n.routes = make([]engine.Route, n.job.Size())
	mine := reach{Host: n.rank}
	for i, name := range candidates {
		unreached, err := n.try(ctx, name)
		if err != nil {
			return err
		}
		if name == "shm" {
			if unreached == nil {
				return nil // if one rank shares memory with all, all do
			}
			if lowest := slices.IndexFunc(n.routes, func(r engine.Route) bool { return r.Link != nil }); lowest >= 0 {
				mine.Host = min(n.rank, lowest)
			}
		}
		if n.fabric = coll.InfiniBand; name == "tcp" {
			n.fabric = coll.Ethernet
		}
		if i == len(candidates)-1 {
			return unreached
		}
		mine.Complete = unreached == nil
		all, err := exchange(ctx, n, mine)
		if err != nil {
			return err
		}
		n.hosts = n.hosts[:0]
		for _, r := range all {
			n.hosts = append(n.hosts, r.Host)
		}
		if !slices.ContainsFunc(all, func(r reach) bool { return !r.Complete }) {
			break
		}
	}
	return nil
}

// try opens a transport for the peers that have no route yet. unreached says why
// the first one that it cannot serve is left out.
func (n *node) try(ctx context.Context, name string) (unreached, err error) {
	open, err := opener(name)
	if err != nil {
		return nil, &Error{Kind: ErrArgument, Rank: n.rank, Err: err}
	}
	t, err := open(ctx, transport.Config{
		Rank: n.rank, Size: n.job.Size(), InProcess: n.job.InProcess(), Crowded: n.crowdedHere,
		Secret: n.job.Secret(), Addr: n.job.Addr(), Allgather: n.job.Allgather, Wake: n.rouse,
		Interface: n.settings.iface, Device: n.settings.device, GID: n.settings.gid,
	})
	if err != nil {
		return nil, fmt.Errorf("opening transport %s: %w", name, err)
	}
	used := false
	for peer := range n.routes {
		if peer == n.rank || n.routes[peer].Link != nil {
			continue
		}
		link, err := t.Link(peer)
		if err == nil {
			n.routes[peer], used = engine.Route{Link: link, Transport: len(n.transports)}, true
		} else if unreached == nil {
			unreached = fmt.Errorf("transport %s does not reach rank %d: %w", name, peer, err)
		}
	}
	if !used {
		return unreached, t.Close()
	}
	if taker, ok := t.(transport.TurnTaker); ok {
		n.turnTaker = taker
	}
	n.transports, n.names = append(n.transports, t), append(n.names, name)
	return unreached, nil
}

func opener(name string) (transport.Opener, error) {
	switch name {
	case "shm":
		return shm.Open, nil
	case "tcp":
		return tcp.Open, nil
	}
	if open := transport.Registered(name); open != nil {
		return open, nil
	}
	pkg := map[string]string{"verbs": "ibv", "verbs-model": "model"}[name]
	return nil, fmt.Errorf(`transport %s needs import _ "github.com/rondo-hpc/rondo/transport/verbs/%s"`, name, pkg)
}

func (c *connections) disconnect() (err error) {
	for _, t := range c.transports {
		err = errors.Join(err, t.Close())
	}
	c.transports, c.routes, c.turnTaker = nil, nil, nil
	return err
}
