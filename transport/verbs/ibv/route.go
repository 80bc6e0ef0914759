//go:build linux && (amd64 || arm64)

package ibv

import (
	"encoding/binary"
	"fmt"
	"net/netip"
)

// route is what a rank tells its peers about its port. Ranks keep it in host
// memory, and never ask the device for it again.
type route struct {
	GID    [16]byte
	LID    uint16
	Kind   uint8 // of the GID
	MTU    uint8 // an enum ibv_mtu
	Global bool  // packets need a global route header
}

func (d *device) route() route {
	return route{
		GID:    d.gid.gid,
		LID:    d.port.lid,
		Kind:   uint8(d.gid.kind),
		MTU:    uint8(d.port.mtu),
		Global: d.port.ethernet() || d.port.flags&portGRHRequired != 0,
	}
}

func (r route) encode() []byte {
	b, _ := binary.Append(nil, binary.BigEndian, r) // fails only for types of no fixed size
	return b
}

func decodeRoute(b []byte) (r route, err error) {
	if n, err := binary.Decode(b, binary.BigEndian, &r); err != nil || n != len(b) {
		return r, fmt.Errorf("%d bytes are not the address of an RDMA port", len(b))
	}
	return r, nil
}

var gidKinds = map[uint32]string{gidIB: "InfiniBand", gidRoCEv1: "RoCE v1", gidRoCEv2: "RoCE v2"}

// network is the same for any two ports that could reach each other.
func (r route) network() string {
	kind, addr := gidKinds[uint32(r.Kind)], netip.AddrFrom16(r.GID)
	switch {
	case r.Kind == gidIB:
		return fmt.Sprintf("%s subnet %s", kind, netip.PrefixFrom(addr, 64).Masked())
	case addr.Is4In6():
		return kind + " over IPv4"
	}
	return kind + " over IPv6"
}
