package tcp

import (
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// tune prepares a socket before it listens or dials. Loopback has no congestion
// to control, and BBR's pacing would only delay it. Reno is always built in.
func tune(_, address string, conn syscall.RawConn) error {
	if at, err := netip.ParseAddrPort(address); err != nil || !at.Addr().IsLoopback() {
		return err
	}
	return conn.Control(func(fd uintptr) {
		_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // a sandbox may refuse
	})
}
