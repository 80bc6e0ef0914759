package tcp

import (
	"context"
	"net"
	"net/netip"
	"testing"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
)

func openPortable(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
	return open(ctx, cfg, newPumps)
}

func TestConformance(t *testing.T) { transporttest.Run(t, Open, transport.Config{}) }

func TestConformanceOfPortablePath(t *testing.T) {
	transporttest.Run(t, openPortable, transport.Config{InProcess: true})
}

func TestIPv6(t *testing.T) {
	probe, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skipf("needs IPv6 loopback: %v", err)
	}
	probe.Close()
	transporttest.Run(t, Open, transport.Config{Addr: netip.IPv6Loopback()})
}
