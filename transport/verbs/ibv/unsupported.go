//go:build !linux || !(amd64 || arm64)

package ibv

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/verbs"
)

var errUnsupported = fmt.Errorf("%w: RDMA needs linux/amd64 or linux/arm64, and this is %s/%s",
	errors.ErrUnsupported, runtime.GOOS, runtime.GOARCH)

func openDevice(transport.Config, verbs.Needs) (verbs.Device, error) { return nil, errUnsupported }

func describe(transport.Config) string { return fmt.Sprintf("unavailable: %v\n", errUnsupported) }
