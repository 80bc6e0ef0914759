//go:build linux && (amd64 || arm64)

package ibv

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// wish is what the user asked for. Its zero fields, and anyGID, leave the choice open.
type wish struct {
	device string
	port   uint8
	gid    int
	addr   netip.Addr // known to reach the other ranks
}

const anyGID = -1

func parseWish(device, gid string, addr netip.Addr) (wish, error) {
	name, number, hasPort := strings.Cut(device, ":")
	w := wish{device: strings.TrimSpace(name), gid: anyGID, addr: addr.Unmap().WithZone("")}
	if hasPort {
		n, err := strconv.ParseUint(strings.TrimSpace(number), 10, 8)
		if err != nil || n == 0 || w.device == "" {
			return w, fmt.Errorf("RONDO_DEVICE is %q: want NAME or NAME:PORT with ports counted from 1, such as mlx5_0:1", device)
		}
		w.port = uint8(n)
	}
	if text := strings.TrimSpace(gid); text != "" {
		n, err := strconv.ParseUint(text, 10, 8)
		if err != nil {
			return w, fmt.Errorf("RONDO_GID is %q: want an index from 0 to 255, as `rondo info` lists them", gid)
		}
		w.gid = int(n)
	}
	return w, nil
}

func (w wish) allows(a *adapter) bool { return w.device == "" || strings.EqualFold(w.device, a.name) }

// choice is a port and the address to use on it.
type choice struct {
	adapter *adapter
	port    port
	gid     cGIDEntry
}

// choose picks among inspected adapters: a port with a routable address, then
// the fastest, then InfiniBand, then the one that joined the job, then the
// first. If none will do, the error has the reason for each.
func (w wish) choose(adapters []adapter) (choice, error) {
	var usable []choice
	var names []string
	var reasons []error
	for i := range adapters {
		a := &adapters[i]
		names = append(names, a.name)
		switch {
		case !w.allows(a):
			continue
		case a.err != nil:
			reasons = append(reasons, a.err)
			continue
		case len(a.ports) < max(int(w.port), 1):
			reasons = append(reasons, fmt.Errorf("%s has no port %d: `rondo info` lists its ports", a.name, max(w.port, 1)))
		}
		for _, p := range a.ports {
			if w.port != 0 && w.port != p.number {
				continue
			}
			if gid, err := w.chooseGID(p); err != nil {
				reasons = append(reasons, err)
			} else {
				usable = append(usable, choice{a, p, gid})
			}
		}
	}
	if len(usable) == 0 {
		return choice{}, cmp.Or(errors.Join(reasons...),
			fmt.Errorf("no RDMA device is called %q: set RONDO_DEVICE to one of %s", w.device, strings.Join(names, ", ")))
	}
	return slices.MaxFunc(usable, func(a, b choice) int {
		return cmp.Or(
			prefer(a.gid.routable(), b.gid.routable()),
			cmp.Compare(a.port.gigabits(), b.port.gigabits()),
			prefer(!a.port.ethernet(), !b.port.ethernet()),
			prefer(a.gid.addr() == w.addr, b.gid.addr() == w.addr),
		)
	}), nil
}

// chooseGID picks RoCE v2 before v1, then an address that routers forward, then
// the one that joined the job, then IPv4, then the first.
func (w wish) chooseGID(p port) (cGIDEntry, error) {
	if err := p.checkActive(); err != nil {
		return cGIDEntry{}, err
	}
	if w.gid != anyGID {
		if at := slices.IndexFunc(p.table, func(e cGIDEntry) bool { return int(e.index) == w.gid }); at >= 0 {
			return p.table[at], nil
		}
		return cGIDEntry{}, fmt.Errorf("%s has no GID %d: unset RONDO_GID, or set it to an index that `rondo info` lists", p, w.gid)
	}
	if len(p.table) == 0 {
		return cGIDEntry{}, fmt.Errorf("%s has no GID: give its network interface an IP address", p)
	}
	return slices.MaxFunc(p.table, func(a, b cGIDEntry) int {
		return cmp.Or(
			prefer(a.kind == gidRoCEv2, b.kind == gidRoCEv2),
			prefer(a.routable(), b.routable()),
			prefer(a.addr() == w.addr, b.addr() == w.addr),
			prefer(a.addr().Is4(), b.addr().Is4()),
		)
	}), nil
}

// routable is false for the link-local address that every Ethernet port has,
// whether or not anybody configured it.
func (e cGIDEntry) routable() bool { return e.kind == gidIB || !e.addr().IsLinkLocalUnicast() }

// prefer orders true above false.
func prefer(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
