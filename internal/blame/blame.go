// Package blame lets a job tell `rondo run` which rank made it fail. The order
// of exits cannot: the ranks that hear of a failure often exit before its cause.
//
// The whole message is a handshake made in the name of the blamed rank.
package blame

import (
	"context"
	"net"

	"github.com/rondo-hpc/rondo/internal/handshake"
)

// Variable is the environment variable that holds the launcher's address.
const Variable = "RONDO_LAUNCHER_ADDR"

const purpose = "blame"

// Collect calls blamed for each report, concurrently, until l is closed.
func Collect(l net.Listener, secret []byte, blamed func(rank int)) {
	handshake.Serve(l, secret, purpose, 0, func(conn net.Conn, rank int) {
		defer conn.Close()
		blamed(rank)
	})
}

// Report returns once the launcher at addr has taken note of rank.
func Report(ctx context.Context, addr string, secret []byte, rank int) error {
	conn, err := handshake.Connect(ctx, new(net.Dialer), addr, secret, purpose, rank, 0)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer handshake.Interrupt(ctx, conn)()
	_, _ = conn.Read(make([]byte, 1))
	return context.Cause(ctx)
}
