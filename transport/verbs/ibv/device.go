//go:build linux && (amd64 || arm64)

package ibv

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/verbs"
)

// device is an open port. Its methods set up and tear down; its path moves data.
type device struct {
	path
	needs  verbs.Needs // Inline falls to what the device accepts
	port   port
	gid    cGIDEntry
	ctx    *cContext
	pd     uintptr
	qpPD   uintptr // pd, or a parent domain over it
	cq     uintptr
	events *events
	undo   []func() error // run backwards by Close
}

// path is a way to post and poll: ours for mlx5, or the provider's.
type path interface {
	Poll(*verbs.Completion) (bool, error)
	arm() error
	// notified counts an event from the completion channel, on its goroutine.
	notified()
	attach(*connection) (verbs.QueuePair, error)
	fmt.Stringer
}

func openDevice(cfg transport.Config, needs verbs.Needs) (verbs.Device, error) {
	w, err := parseWish(cfg.Device, cfg.GID, cfg.Addr)
	if err != nil {
		return nil, err
	}
	adapters, free, err := findAdapters()
	if err != nil {
		return nil, err
	}
	defer free()
	for i := range adapters {
		if a := &adapters[i]; w.allows(a) {
			a.err = a.inspect()
		}
	}
	d, err := w.open(adapters, needs)
	if err != nil {
		return nil, err
	}
	return d, nil
}

// open opens the best port of the inspected adapters.
func (w wish) open(adapters []adapter, needs verbs.Needs) (*device, error) {
	c, err := w.choose(adapters)
	if err != nil {
		return nil, err
	}
	if most := int(c.adapter.attr.maxCQE); needs.Completions > most {
		return nil, fmt.Errorf("a job this large needs a queue of %d completions, and %s allows %d: "+
			"use fewer ranks, or RONDO_TRANSPORT=tcp", needs.Completions, c.adapter.name, most)
	}
	d := &device{needs: needs, port: c.port, gid: c.gid}
	if err := d.setUp(c.adapter); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *device) setUp(a *adapter) (err error) {
	if d.ctx, err = a.open(); err != nil {
		return err
	}
	d.undo = append(d.undo, func() error { return lib.closeDevice(d.ctx).err() })

	if d.pd, err = own(d, "protection domain", func() uintptr { return lib.allocPD(d.ctx) }, lib.deallocPD); err != nil {
		return err
	}
	d.qpPD = d.pd
	channel, err := own(d, "completion channel", func() *cChannel { return lib.createChannel(d.ctx) }, lib.destroyChannel)
	if err != nil {
		return err
	}
	newCQ := func() uintptr { return lib.createCQ(d.ctx, int32(d.needs.Completions), 0, channel, 0) }
	if d.cq, err = own(d, "completion queue", newCQ, lib.destroyCQ); err != nil {
		return err
	}
	if !drivenDirectly(a) {
		d.path = newProviderPath(d)
	} else if d.path, err = newDirectPath(d); err != nil {
		return err
	}
	if d.events, err = watch(channel, d.cq, d.notified, d.needs.Wake); err != nil {
		return err
	}
	d.undo = append(d.undo, d.events.close)
	return nil
}

// own creates a C object that lasts until the device is closed.
func own[T comparable](d *device, what string, try func() T, destroy func(T) status) (T, error) {
	object, err := create(try)
	if err != nil {
		return object, explain(fmt.Sprintf("creating a %s on %s", what, d.port), err)
	}
	d.undo = append(d.undo, func() error { return destroy(object).wrap("destroying a " + what) })
	return object, nil
}

func (d *device) Port() verbs.Port {
	r := d.route()
	return verbs.Port{Address: r.encode(), Network: r.network(), MaxMessage: int(d.port.maxMessage), LockLimit: memlock()}
}

// livePinners keeps every registered buffer, even one whose device was dropped
// without releasing it. The adapter may still write there.
var livePinners sync.Map

func (d *device) Register(buf []byte, writable bool) (verbs.Region, error) {
	var access int32
	if writable {
		access = accessLocalWrite | accessRemoteWrite
	}
	// The kernel pins pages, not addresses. Were the collector to free buf, its
	// address could get new pages while the device kept the old ones.
	pinner := new(runtime.Pinner)
	pinner.Pin(&buf[0])
	mr, err := create(func() *cMR { return lib.register(d.pd, &buf[0], uintptr(len(buf)), access) })
	if err != nil {
		pinner.Unpin()
		return verbs.Region{}, explain(fmt.Sprintf("registering %s with %s", size(uint64(len(buf))), d.port), err)
	}
	livePinners.Store(pinner, nil)
	return verbs.Region{LocalKey: mr.lkey, RemoteKey: mr.rkey, Release: func() error {
		if err := lib.deregister(mr).wrap("deregistering memory"); err != nil {
			return err
		}
		pinner.Unpin()
		livePinners.Delete(pinner)
		return nil
	}}, nil
}

func (d *device) Arm() error {
	if err := d.events.failure.Load(); err != nil {
		return *err
	}
	return d.arm()
}

func (d *device) Close() (err error) {
	for _, undo := range slices.Backward(d.undo) {
		err = errors.Join(err, undo())
	}
	d.undo = nil
	return err
}
