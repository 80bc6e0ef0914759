//go:build !linux

package shm

import (
	"context"
	"errors"

	"github.com/rondo-hpc/rondo/transport"
)

func openProcesses(context.Context, transport.Config) (transport.Transport, error) {
	return transport.Unavailable(errors.New("shared memory between processes is " + describeProcesses())), nil
}

func describeProcesses() string { return "available only on Linux" }
