//go:build linux && (amd64 || arm64)

package ibv

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/verbs"
)

func describe(cfg transport.Config) string {
	var out strings.Builder
	fmt.Fprintf(&out, "memlock limit: %s\n", size(memlock()))
	if err := describeAdapters(&out, cfg); err != nil {
		for reason := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintf(&out, "unavailable: %s\n", reason)
		}
	}
	return out.String()
}

func describeAdapters(out io.Writer, cfg transport.Config) error {
	adapters, free, err := findAdapters()
	if err != nil {
		return err
	}
	defer free()
	for i := range adapters {
		a := &adapters[i]
		a.err = a.inspect()
		a.describe(out)
	}
	w, err := parseWish(cfg.Device, cfg.GID, cfg.Addr)
	if err != nil {
		return err
	}
	// Only a queue pair shows whether there is a BlueFlame register.
	d, err := w.open(adapters, verbs.Needs{Completions: 2, Sends: 1, Receives: 1, Wake: func() {}})
	if err != nil {
		return err
	}
	qp, err := d.NewQueuePair()
	if err == nil {
		fmt.Fprintf(out, "chosen: %s, GID %d\ndata path: %s\n", d.port, d.gid.index, d.path)
		err = qp.Close()
	}
	return errors.Join(err, d.Close())
}

func (a *adapter) describe(out io.Writer) {
	if a.err != nil {
		fmt.Fprintf(out, "%s: unusable: %v\n", a.name, a.err)
		return
	}
	fmt.Fprintf(out, "%s: firmware %s\n", a.name, unix.ByteSliceToString(a.attr.firmware[:]))
	for _, p := range a.ports {
		state, link := "down", fmt.Sprintf("InfiniBand, LID %d", p.lid)
		switch p.state {
		case portActive:
			state = "active"
		case portInit, portArmed:
			state = "not yet active"
		}
		if p.ethernet() {
			link = "Ethernet"
		}
		fmt.Fprintf(out, "  port %d: %s, %s, %g Gb/s, MTU %d, largest message %s\n",
			p.number, state, link, p.gigabits(), mtuBytes(p.mtu), size(uint64(p.maxMessage)))
		for _, e := range p.table {
			fmt.Fprintf(out, "    GID %d: %s, %s\n", e.index, e.addr(), gidKinds[e.kind])
		}
	}
}
