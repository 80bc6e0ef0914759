package job

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/rondo-hpc/rondo/internal/handshake"
	"github.com/rondo-hpc/rondo/internal/keepalive"
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// localSocket names a Unix socket after a job's key. The handshake keeps other
// users out. On Linux the name is abstract, so it vanishes with its process.
func localSocket(key []byte) string {
	name := fmt.Sprintf("rondo-%d-%x", os.Geteuid(), derive(key, "socket")[:12])
	if runtime.GOOS == "linux" {
		return "@" + name
	}
	return filepath.Join(os.TempDir(), name)
}

// isLoopback reports whether host is written so that it can mean only this host.
func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// listen opens the address that the other ranks will dial. A host name stands
// for all interfaces, since on its own host it often resolves to loopback.
func listen(ctx context.Context, addr string) (net.Listener, error) {
	if host, port, err := net.SplitHostPort(addr); err == nil && handshake.Network(addr) == "tcp" {
		if _, err := netip.ParseAddr(host); err != nil && !isLoopback(host) {
			addr = ":" + port
		}
	}
	config := net.ListenConfig{KeepAliveConfig: keepalive.Config}
	l, err := config.Listen(ctx, handshake.Network(addr), addr)
	if err != nil {
		return nil, fmt.Errorf("rank 0 cannot listen (is another job or another rank 0 there?): %w", err)
	}
	return l, nil
}

// checkAddr refuses a meeting address that no amount of retrying would reach.
func checkAddr(addr string) error {
	if handshake.Network(addr) == "unix" {
		return nil
	}
	host, port, err := net.SplitHostPort(addr)
	if n, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || n == 0 || host == "" {
		return fmt.Errorf("RONDO_ADDR is %q, but must be rank 0's HOST:PORT, such as node1:7400 or [fd00::1]:7400", addr)
	}
	return nil
}

func ipOf(addr *net.TCPAddr) netip.Addr { return addr.AddrPort().Addr().Unmap() }

// routedVia returns this host's address on a connection from another host, and
// the zero Addr for one from this host.
func routedVia(conn net.Conn) netip.Addr {
	local, ok := conn.LocalAddr().(*net.TCPAddr)
	if !ok {
		return netip.Addr{}
	}
	remote := ipOf(conn.RemoteAddr().(*net.TCPAddr))
	if remote.IsLoopback() || remote == ipOf(local) {
		return netip.Addr{}
	}
	return ipOf(local)
}

// ownAddrs returns the addresses at which other hosts may reach this one, IPv4
// first. A name limits them to one interface.
func ownAddrs(name string) ([]netip.Addr, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var found []netip.Addr
	for _, ifc := range interfaces {
		if ifc.Flags&net.FlagUp == 0 || name != "" && ifc.Name != name {
			continue
		}
		addrs, err := ifc.Addrs()
		if err != nil {
			return nil, err
		}
		for _, addr := range addrs {
			prefix, _ := netip.ParsePrefix(addr.String())
			if ip := prefix.Addr(); ip.IsGlobalUnicast() || name != "" && ip.IsLoopback() {
				found = append(found, ip)
			}
		}
	}
	switch {
	case len(found) > 0:
		slices.SortStableFunc(found, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
		return found, nil
	case name != "":
		return nil, fmt.Errorf("there is no interface %q that is up and has an address", name)
	}
	return []netip.Addr{loopback}, nil
}
