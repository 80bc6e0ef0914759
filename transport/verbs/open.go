// Package verbs is the RDMA transport, written over a small Device interface.
package verbs

import (
	"context"
	"errors"

	"github.com/rondo-hpc/rondo/transport"
)

// Open opens the transport on the device that open returns.
func Open(ctx context.Context, cfg transport.Config, open func(Needs) (Device, error)) (transport.Transport, error) {
	return nil, errors.ErrUnsupported
}
