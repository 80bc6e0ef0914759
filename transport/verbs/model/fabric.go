// Package model is a strict software mlx5 adapter. The real data path of package
// mlx5 writes its rings and register, and it executes the bytes that it finds
// there. What an adapter would silently get wrong is a Violation.
//
// Importing it registers the transport "verbs-model", for goroutine ranks. It has
// no goroutine of its own: a request runs when its doorbell rings.
package model

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/verbs"
)

func init() { transport.Register("verbs-model", open) }

func open(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
	if !cfg.InProcess && cfg.Size > 1 {
		return verbs.Open(ctx, cfg, func(verbs.Needs) (verbs.Device, error) {
			return nil, errors.New("verbs-model joins only goroutine ranks, as nbc.Run starts them")
		})
	}
	fabric, err := transport.Share(ctx, cfg, func() *Fabric { return New(Options{}) })
	if err != nil {
		return nil, err
	}
	return fabric.Open(ctx, cfg)
}

// Options describe a fabric's adapters. The zero value is a usual one.
type Options struct {
	MaxMessage  int    // default 1 GiB
	LockLimit   uint64 // of each adapter; default none
	NoBlueFlame bool   // the register's size is zero
	NoInline    bool
	WideEntries bool // completion entries take 128 bytes
}

// Counters are totals over a fabric.
type Counters struct {
	BlueFlames, Doorbells int    // writes to registers
	Blocks                int    // in the BlueFlame writes
	Sends, Writes         int    // requests executed
	Signalled             int    // those that asked for a completion
	Scattered             int    // payloads delivered inside a completion entry
	Flushed               int    // requests and receives
	QueuePairs            int    // ever created
	Registrations         int    // ever made
	PeakPinned            uint64 // bytes, on any one adapter
}

// Fabric is a set of adapters that reach each other.
type Fabric struct {
	options Options

	mu       sync.Mutex // guards the adapters' side of everything
	ports    uint32
	pairs    map[uint32]*queuePair
	counters Counters
	held     bool
	injected verbs.Status
	fetched  [maxUnits * unit]byte // the request being executed
}

// New returns a fabric with no adapters.
func New(options Options) *Fabric {
	options.MaxMessage = cmp.Or(options.MaxMessage, 1<<30)
	options.LockLimit = cmp.Or(options.LockLimit, math.MaxUint64)
	return &Fabric{options: options, pairs: map[uint32]*queuePair{}}
}

// Open is a transport.Opener that gives each rank an adapter on f.
func (f *Fabric) Open(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
	return verbs.Open(ctx, cfg, f.NewDevice)
}

// Counters returns what has happened so far.
func (f *Fabric) Counters() Counters {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.counters
}

// Inject makes the next request fail with a status's syndrome.
func (f *Fabric) Inject(status verbs.Status) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.injected = status
}

// Hold leaves requests in their rings until resume, as a busy wire would.
func (f *Fabric) Hold() (resume func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.held = true
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.held = false
		for _, q := range f.pairs {
			q.run()
		}
	}
}
