package model

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"os"
	"sync/atomic"

	"github.com/rondo-hpc/rondo/transport/verbs"
	"github.com/rondo-hpc/rondo/transport/verbs/mlx5"
)

// The formats are spelled out again in this package, so that it can disagree
// with package mlx5.
const (
	word     = 8
	unit     = 16
	block    = 64
	halfSize = 256

	// Counters start just short of wrapping, so that every run crosses that.
	firstBlock      = 1<<16 - 21
	firstReceive    = 1<<16 - 75
	firstCompletion = 1<<24 - 19
)

// untouched is what a register holds until it is written. No control segment
// has a word like it.
var untouched = bytes.Repeat([]byte{0xdd}, 2*halfSize)

// device is an adapter, and the driver's handle on it.
type device struct {
	fabric    *Fabric
	needs     verbs.Needs
	port      uint32
	violation atomic.Pointer[Violation]

	// The driver's side.
	register *mlx5.Register
	cq       *mlx5.CompletionQueue

	// The adapter's side.
	page       []byte // the register
	half, next int    // its size, and the offset that is due
	regions    map[uint32]region
	pairs      int
	pinned     uint64
	completionQueue
}

type region struct {
	bytes    []byte
	writable bool
}

// NewDevice adds an adapter to the fabric.
func (f *Fabric) NewDevice(needs verbs.Needs) (verbs.Device, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ports++
	d := &device{fabric: f, needs: needs, port: f.ports, page: bytes.Clone(untouched), half: halfSize, regions: map[uint32]region{}}
	if f.options.NoBlueFlame {
		d.half = 0
	}
	if f.options.NoInline {
		d.needs.Inline = 0
	}
	var err error
	if d.register, err = mlx5.NewRegister(d.page, d.half, true); err != nil {
		return nil, err
	}
	if d.cq, err = mlx5.NewCompletionQueue(d.createCompletionQueue()); err != nil {
		return nil, err
	}
	return d, d.pin(0, len(d.entries.Ring))
}

func powerOfTwo(atLeast int) int { return 1 << bits.Len(uint(atLeast-1)) }

// pages returns the bytes that the kernel would charge for a range.
func pages(address uint64, n int) uint64 {
	page := uint64(os.Getpagesize())
	return (address%page + uint64(n) + page - 1) / page * page
}

func (d *device) pin(address uint64, n int) error {
	f, after := d.fabric, d.pinned+pages(address, n)
	if after > f.options.LockLimit {
		return fmt.Errorf("%d more bytes would pass the memlock limit of %d", n, f.options.LockLimit)
	}
	d.pinned, f.counters.PeakPinned = after, max(f.counters.PeakPinned, after)
	return nil
}

// violate keeps the first violation, and wakes the driver to see it.
func (d *device) violate(v Violation) {
	d.violation.CompareAndSwap(nil, &v)
	d.needs.Wake()
}

func (d *device) err() error {
	if v := d.violation.Load(); v != nil {
		return *v
	}
	return nil
}

func (d *device) Port() verbs.Port {
	options := d.fabric.options
	return verbs.Port{Address: binary.BigEndian.AppendUint32(nil, d.port), MaxMessage: options.MaxMessage, LockLimit: options.LockLimit}
}

// remoteBit makes a region's two keys differ, so that mixing them up fails.
const remoteBit = 1 << 31

func (d *device) Register(buf []byte, writable bool) (verbs.Region, error) {
	f := d.fabric
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := d.pin(verbs.Address(buf), len(buf)); err != nil {
		return verbs.Region{}, err
	}
	f.counters.Registrations++
	key := (terminatorKey + uint32(f.counters.Registrations)) &^ remoteBit
	d.regions[key] = region{buf, writable}
	return verbs.Region{LocalKey: key, RemoteKey: key | remoteBit, Release: func() error {
		f.mu.Lock()
		defer f.mu.Unlock()
		if _, ok := d.regions[key]; !ok {
			return ErrLifetime
		}
		delete(d.regions, key)
		d.pinned -= pages(verbs.Address(buf), len(buf))
		return nil
	}}, nil
}

// resolve returns the registered bytes that a local key and range name, or nil.
func (d *device) resolve(key uint32, address, n uint64, write bool) []byte {
	r, ok := d.regions[key]
	offset, size := address-verbs.Address(r.bytes), uint64(len(r.bytes))
	if !ok || write && !r.writable || offset > size || n > size-offset {
		return nil
	}
	return r.bytes[offset : offset+n]
}

// Poll takes no lock: only the owner bit and the record order it with the adapter.
func (d *device) Poll(c *verbs.Completion) (bool, error) {
	if err := d.err(); err != nil {
		return false, err
	}
	return d.cq.Poll(c)
}

func (d *device) Arm() error {
	d.fabric.mu.Lock()
	defer d.fabric.mu.Unlock()
	if err := d.cq.Arm(); err != nil {
		return err
	}
	d.armRang()
	return d.err()
}

func (d *device) Close() error {
	d.fabric.mu.Lock()
	defer d.fabric.mu.Unlock()
	if len(d.regions) > 0 || d.pairs > 0 {
		return ErrLifetime
	}
	return nil
}
