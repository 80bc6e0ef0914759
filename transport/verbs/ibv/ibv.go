// Package ibv runs the verbs transport on real InfiniBand and RoCE adapters.
// Importing it registers the transport under the name "verbs":
//
//	import _ "github.com/rondo-hpc/rondo/transport/verbs/ibv"
//
// It loads libibverbs when a job starts, so it needs neither cgo nor headers,
// but it makes the program dynamically linked. On mlx5 adapters the library only
// sets up, and package mlx5 is the data path. Any other adapter is driven by its
// provider's own post and poll calls.
//
// It works on linux/amd64 and linux/arm64. Elsewhere it compiles, and reports an
// error that matches [errors.ErrUnsupported].
package ibv

import (
	"context"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/verbs"
)

func init() { transport.Register("verbs", Open) }

// Open is the [transport.Opener] of real devices.
func Open(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
	return verbs.Open(ctx, cfg, func(needs verbs.Needs) (verbs.Device, error) { return openDevice(cfg, needs) })
}

// Describe reports, in lines of text, this host's memlock limit, devices, ports
// and GIDs, and then what a job would use, or why it could not. Its arguments
// are as in [transport.Config].
func Describe(device, gid string) string {
	return describe(transport.Config{Device: device, GID: gid})
}
