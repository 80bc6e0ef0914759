package transport

import (
	"context"
	"net/netip"
	"sync"
)

// Config is what a rank knows when it opens a transport.
type Config struct {
	Rank, Size int

	// InProcess says that all ranks are goroutines of this process.
	InProcess bool

	// Crowded says that this rank shares its CPUs with other ranks.
	Crowded bool

	// Secret is known to the job's ranks alone, and differs from job to job. It
	// is never sent.
	Secret []byte

	// Addr is this rank's address on the route that joined it to the job. It is
	// a loopback address when the job is confined to one host.
	Addr netip.Addr

	// Allgather returns every rank's contribution. All ranks make the same
	// sequence of calls, and only while opening.
	Allgather func(ctx context.Context, mine []byte) ([][]byte, error)

	// Wake answers Transport.Arm. It never blocks, and any goroutine may call it
	// at any time.
	Wake func()

	// Interface names the network interface for TCP. Empty means that of Addr.
	Interface string

	// Device names the RDMA device as NAME or NAME:PORT, and GID is the decimal
	// index of its address. Empty means the best one.
	Device, GID string
}

// Opener opens a transport. Every rank of the job calls it, and it may block.
// A rank that cannot use the transport still takes part and reports the reason
// from Link, so that the job can choose another.
type Opener func(ctx context.Context, cfg Config) (Transport, error)

var openers sync.Map // by name

// Register makes an optional transport available under a name. Such packages
// call it when they are imported, as database drivers do.
func Register(name string, open Opener) { openers.Store(name, open) }

// Registered returns the opener of an optional transport, or nil if its package
// was not imported.
func Registered(name string) Opener {
	entry, _ := openers.Load(name)
	open, _ := entry.(Opener)
	return open
}

var shared sync.Map // by job secret, while a Share is under way

// Share gives all ranks of an in-process job the value that rank 0 creates.
// Every rank calls it while opening.
func Share[T any](ctx context.Context, cfg Config, create func() *T) (*T, error) {
	key := string(cfg.Secret)
	if cfg.Rank == 0 {
		shared.Store(key, create())
		defer shared.Delete(key)
	}
	if _, err := cfg.Allgather(ctx, nil); err != nil {
		return nil, err
	}
	entry, _ := shared.Load(key)
	if _, err := cfg.Allgather(ctx, nil); err != nil {
		return nil, err
	}
	value, _ := entry.(*T)
	return value, nil
}
