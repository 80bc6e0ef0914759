//go:build linux && (amd64 || arm64)

package ibv

import (
	"errors"
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	speed25  = 1 // lanes of 25 Gb/s, encoded
	speed100 = 2
)

func infiniBand(name string, width uint8) adapter {
	return adapter{name: name, ports: []port{{
		cPortAttr: cPortAttr{state: portActive, width: width, speed: 32}, device: name, number: 1,
		table: []cGIDEntry{{gid: netip.MustParseAddr("fe80::1").As16(), kind: gidIB}},
	}}}
}

// roce lays out a GID table as Linux does: v1 then v2 for each address.
func roce(name string, width uint8, addrs ...string) adapter {
	a := infiniBand(name, width)
	p := &a.ports[0]
	p.linkLayer, p.table = linkEthernet, nil
	for _, addr := range append([]string{"fe80::1"}, addrs...) {
		for _, kind := range []uint32{gidRoCEv1, gidRoCEv2} {
			p.table = append(p.table, cGIDEntry{gid: netip.MustParseAddr(addr).As16(), index: uint32(len(p.table)), kind: kind})
		}
	}
	return a
}

func TestChoice(t *testing.T) {
	down := infiniBand("a", speed100)
	down.ports[0].state = 1
	for name, c := range map[string]struct {
		adapters    []adapter
		device, gid string
		want        string
	}{
		"first of equals":          {adapters: []adapter{infiniBand("a", speed100), infiniBand("b", speed100)}, want: "a:1 0"},
		"active":                   {adapters: []adapter{down, infiniBand("b", speed25)}, want: "b:1 0"},
		"usable":                   {adapters: []adapter{{name: "a", err: errors.New("iWARP")}, infiniBand("b", speed25)}, want: "b:1 0"},
		"fastest":                  {adapters: []adapter{roce("a", speed25, "192.0.2.1"), roce("b", speed100, "192.0.2.9")}, want: "b:1 3"},
		"configured":               {adapters: []adapter{roce("a", speed100), roce("b", speed25, "192.0.2.9")}, want: "b:1 3"},
		"InfiniBand":               {adapters: []adapter{roce("a", speed100, "192.0.2.1"), infiniBand("b", speed100)}, want: "b:1 0"},
		"port that joined the job": {adapters: []adapter{roce("a", speed100, "192.0.2.9"), roce("b", speed100, "192.0.2.1")}, want: "b:1 3"},
		"GID that joined the job":  {adapters: []adapter{roce("a", speed100, "192.0.2.9", "192.0.2.1")}, want: "a:1 5"},
		"IPv4":                     {adapters: []adapter{roce("a", speed100, "2001:db8::1", "192.0.2.9")}, want: "a:1 5"},
		"routable IPv6":            {adapters: []adapter{roce("a", speed100, "169.254.0.1", "2001:db8::1")}, want: "a:1 5"},
		"link-local v2":            {adapters: []adapter{roce("a", speed100)}, want: "a:1 1"},
		"named":                    {adapters: []adapter{infiniBand("a", speed100), roce("b", speed25)}, device: "b", gid: "0", want: "b:1 0"},
		"as typed":                 {adapters: []adapter{infiniBand("a", speed100), roce("b", speed25)}, device: " B : 1\r\n", gid: " 00\r", want: "b:1 0"},
	} {
		t.Run(name, func(t *testing.T) {
			w, err := parseWish(c.device, c.gid, netip.MustParseAddr("192.0.2.1"))
			require.NoError(t, err)
			got, err := w.choose(c.adapters)
			require.NoError(t, err)
			assert.Equal(t, c.want, fmt.Sprint(got.port, got.gid.index))
		})
	}
}

func TestMalformedWish(t *testing.T) {
	for _, device := range []string{"a:", ":1", "a:0", "a:256", "a:one", "a:1:2", "a:-1"} {
		_, err := parseWish(device, "", netip.Addr{})
		assert.ErrorContains(t, err, "want NAME or NAME:PORT", device)
	}
	for _, gid := range []string{"-1", "256", "1.0", "fe80::1"} {
		_, err := parseWish("", gid, netip.Addr{})
		assert.ErrorContains(t, err, "want an index from 0 to 255", gid)
	}
}

func TestOtherFabricsAreRefused(t *testing.T) {
	const iWARP = 1
	a := adapter{name: "siw0", handle: &cDevice{transport: iWARP}}
	assert.ErrorContains(t, a.inspect(), "siw0 is neither InfiniBand nor RoCE")
}
