package tcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/rondo-hpc/rondo/internal/keepalive"
	"github.com/rondo-hpc/rondo/transport"
)

// address is where a rank listens, or why it does not.
type address struct {
	netip.AddrPort
	err error
}

// excuse starts the encoding of an address that is an error.
const excuse = "!"

func (a address) encode() []byte {
	if a.err != nil {
		return []byte(excuse + a.err.Error())
	}
	return []byte(a.String())
}

func decodeAddress(text []byte) address {
	if reason, ok := strings.CutPrefix(string(text), excuse); ok {
		return address{err: errors.New(reason)}
	}
	at, err := netip.ParseAddrPort(string(text))
	if err != nil || at.Port() == 0 || !isOneHost(at.Addr()) {
		return address{err: fmt.Errorf("%.80q is no address to connect to", text)}
	}
	return address{AddrPort: at}
}

func isOneHost(addr netip.Addr) bool {
	return addr.IsGlobalUnicast() || addr.IsLoopback() || addr.IsLinkLocalUnicast()
}

// seenFrom replaces the zone of a link-local address, which names an interface
// of its own host, with that of the dialling rank.
func (a address) seenFrom(self address) netip.AddrPort {
	return netip.AddrPortFrom(a.Addr().WithZone(self.Addr().Zone()), a.Port())
}

// listen returns no listener if the address is an error.
func listen(ctx context.Context, cfg transport.Config) (net.Listener, address) {
	addr, err := localAddr(cfg)
	if err != nil {
		return nil, address{err: err}
	}
	config := net.ListenConfig{KeepAliveConfig: keepalive.Config, Control: tune}
	config.SetMultipathTCP(false) // Go's default for listeners lacks some socket options
	listener, err := config.Listen(ctx, "tcp", netip.AddrPortFrom(addr, 0).String())
	if err != nil {
		return nil, address{err: err}
	}
	return listener, address{AddrPort: netip.AddrPortFrom(addr, listener.Addr().(*net.TCPAddr).AddrPort().Port())}
}

func localAddr(cfg transport.Config) (netip.Addr, error) {
	joined := cfg.Addr.Unmap()
	if cfg.Interface == "" {
		if !isOneHost(joined) {
			return joined, fmt.Errorf("cannot listen on %v, which is not one host's address", joined)
		}
		return joined, nil
	}
	addrs, err := interfaceAddrs(cfg.Interface)
	if err != nil {
		return joined, fmt.Errorf("network interface %q: %w", cfg.Interface, err)
	}
	return bestAddr(addrs, joined), nil
}

func interfaceAddrs(name string) ([]netip.Addr, error) {
	iface, err := net.InterfaceByName(name)
	if err != nil {
		return nil, err
	}
	prefixes, err := iface.Addrs()
	if err != nil {
		return nil, err
	}
	var addrs []netip.Addr
	for _, p := range prefixes {
		if prefix, err := netip.ParsePrefix(p.String()); err == nil {
			addr := prefix.Addr()
			if addr.IsLinkLocalUnicast() {
				addr = addr.WithZone(name)
			}
			addrs = append(addrs, addr)
		}
	}
	if len(addrs) == 0 {
		return nil, errors.New("it has no address")
	}
	return addrs, nil
}

// bestAddr prefers the address that joined the job, then one that can be
// routed, then one of the same family.
func bestAddr(addrs []netip.Addr, joined netip.Addr) netip.Addr {
	distance := func(addr netip.Addr) int {
		switch {
		case addr == joined:
			return 0
		case addr.IsLinkLocalUnicast():
			return 3
		case addr.Is4() == joined.Is4():
			return 1
		}
		return 2
	}
	return slices.MinFunc(addrs, func(a, b netip.Addr) int { return distance(a) - distance(b) })
}
