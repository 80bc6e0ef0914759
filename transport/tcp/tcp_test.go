package tcp

import (
	"context"
	"flag"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/handshake"
	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	m.Run()
}

func openPortable(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
	return open(ctx, cfg, newPumps)
}

func TestConformance(t *testing.T) { transporttest.Run(t, Open, transport.Config{}) }

func TestConformanceOfPortablePath(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("TestConformance has covered it")
	}
	transporttest.Run(t, openPortable, transport.Config{InProcess: true})
}

// greet has ranks 0 and 1 send each other a frame.
func greet(ranks []*transporttest.Rank) {
	transporttest.Each(ranks[:2], func(r *transporttest.Rank) {
		link := r.To(1 - r.ID)
		r.Put(link, transport.Header{A: uint64(r.ID)}, nil)
		h, _ := r.Next(link)
		require.EqualValues(r, 1-r.ID, h.A)
		link.Release()
	})
}

func connectorOf(r *transporttest.Rank) *connector { return r.Transport.(*endpoint).connector }

func listeningOn(r *transporttest.Rank) netip.AddrPort {
	return connectorOf(r).listener.Addr().(*net.TCPAddr).AddrPort()
}

// failureOf polls until the transport fails, and returns the blame.
func failureOf(t *testing.T, r *transporttest.Rank) (blame *transport.PeerError) {
	var err error
	require.Eventually(t, func() bool {
		r.Flush()
		_, err = r.Poll()
		return err != nil
	}, time.Minute, 5*time.Millisecond)
	require.ErrorAs(t, err, &blame)
	return blame
}

func TestIPv6(t *testing.T) {
	probe, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skipf("needs IPv6 loopback: %v", err)
	}
	require.NoError(t, probe.Close())
	ranks := transporttest.Open(t, Open, 2, transport.Config{Addr: netip.IPv6Loopback()})
	require.Equal(t, netip.IPv6Loopback(), listeningOn(ranks[0]).Addr())
	greet(ranks)
}

func TestConnectsOnFirstUseAndOnce(t *testing.T) {
	ranks := transporttest.Open(t, Open, 3, transport.Config{})
	ranks[0].To(2)
	greet(ranks)
	for id, want := range []int{1, 1, 0} {
		_, err := ranks[id].Poll()
		require.NoError(t, err)
		require.Len(t, ranks[id].Transport.(*endpoint).connected, want)
	}
}

func TestListensOnTheNamedInterface(t *testing.T) {
	interfaces, err := net.Interfaces()
	if err != nil {
		t.Skipf("needs the list of interfaces, which QEMU garbles for a big-endian program: %v", err)
	}
	loopback := interfaces[slices.IndexFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagLoopback != 0 })]
	ranks := transporttest.Open(t, Open, 2, transport.Config{Addr: netip.MustParseAddr("192.0.2.1"), Interface: loopback.Name})
	require.Equal(t, "127.0.0.1", listeningOn(ranks[0]).Addr().String())
	greet(ranks)
}

func TestBestAddr(t *testing.T) {
	addr := netip.MustParseAddr
	all := []netip.Addr{addr("fe80::1%eth0"), addr("2001:db8::1"), addr("192.0.2.1"), addr("192.0.2.2")}
	for n, want := range all {
		require.Equal(t, want, bestAddr(all[:n+1], addr("192.0.2.2")))
	}
}

func TestBothRanksLearnWhyOneCannotListen(t *testing.T) {
	for reason, spoil := range map[string]func(*transport.Config){
		`rank 1: network interface "absent0"`: func(cfg *transport.Config) { cfg.Interface = "absent0" },
		"rank 1: cannot listen on invalid IP": func(cfg *transport.Config) { cfg.Addr = netip.Addr{} },
	} {
		ranks := transporttest.Open(t, func(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
			if cfg.Rank == 1 {
				spoil(&cfg)
			}
			return Open(ctx, cfg)
		}, 3, transport.Config{})
		for id := range 2 {
			_, err := ranks[id].Link(1 - id)
			require.ErrorContains(t, err, reason)
		}
		_, err := ranks[0].Link(2)
		require.NoError(t, err)
	}
}

func TestAddressesFromPeersAreChecked(t *testing.T) {
	for _, text := range []string{"", "host:80", "127.0.0.1", "127.0.0.1:0", "0.0.0.0:80", "[::]:80", "224.0.0.1:80", "255.255.255.255:80"} {
		require.ErrorContains(t, decodeAddress([]byte(text)).err, "no address to connect to", text)
	}
	theirs, ours := decodeAddress([]byte("[fe80::2%ib1]:80")), decodeAddress([]byte("[fe80::1%ib0]:81"))
	require.Equal(t, "[fe80::2%ib0]:80", theirs.seenFrom(ours).String())
}

func TestStrangersDoNoHarm(t *testing.T) {
	ranks := transporttest.Open(t, Open, 2, transport.Config{})
	dial := func() net.Conn {
		conn, err := net.Dial("tcp", listeningOn(ranks[0]).String())
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	dial() // stays silent
	_, err := dial().Write(encode(kindFrame, 7, 100, 100))
	require.NoError(t, err)
	require.ErrorIs(t, handshake.Dial(t.Context(), dial(), []byte("another job"), purpose, 1, 0), handshake.ErrRefused)
	for _, claimed := range []int{0, 2} { // with the secret, but no peer
		conn := dial()
		require.NoError(t, handshake.Dial(t.Context(), conn, connectorOf(ranks[0]).secret, purpose, claimed, 0))
		_, err := conn.Read(make([]byte, 1))
		require.Error(t, err)
	}
	greet(ranks)
}

func TestReachingTheWrongRankOrJobFails(t *testing.T) {
	t.Parallel()
	ranks := transporttest.Open(t, Open, 3, transport.Config{})
	strangers := transporttest.Open(t, Open, 3, transport.Config{})
	connectorOf(ranks[0]).peers[2].AddrPort = listeningOn(ranks[1])
	connectorOf(ranks[1]).peers[2].AddrPort = listeningOn(strangers[2])
	for _, r := range ranks[:2] {
		r.To(2).Send(transport.Header{}, nil)
		r.Flush()
	}
	for _, r := range ranks[:2] {
		blame := failureOf(t, r)
		require.Equal(t, 2, blame.Peer)
		require.ErrorIs(t, blame, handshake.ErrRefused)
	}
}

func TestLostPeerIsBlamedAfterGrace(t *testing.T) {
	t.Parallel()
	woken := make(chan struct{}, 1)
	ranks := transporttest.Open(t, func(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
		if wake := cfg.Wake; cfg.Rank == 0 {
			cfg.Wake = func() {
				wake()
				select {
				case woken <- struct{}{}:
				default:
				}
			}
		}
		return Open(ctx, cfg)
	}, 3, transport.Config{})
	greet(ranks)
	start := time.Now()
	require.NoError(t, ranks[1].Close())
	ranks[2].To(1).Send(transport.Header{}, nil) // never connected
	ranks[2].Flush()
	for _, err := ranks[0].Poll(); err == nil; _, err = ranks[0].Poll() {
		if ranks[0].Arm() {
			select {
			case <-woken:
			case <-time.After(time.Minute):
				require.FailNow(t, "the error woke nobody")
			}
		}
	}
	require.Equal(t, 1, failureOf(t, ranks[0]).Peer)
	require.GreaterOrEqual(t, time.Since(start), grace)
	require.Equal(t, 1, failureOf(t, ranks[2]).Peer)
}

func TestWarmLinksDoNotAllocate(t *testing.T) {
	ranks := transporttest.Open(t, Open, 2, transport.Config{})
	greet(ranks)
	from, to := ranks[0].To(1).(*link), ranks[1].To(0).(*link)
	src, dst := make([]byte, 2*maxPiece), make([]byte, 2*maxPiece)
	exchange := func() {
		token, _ := to.Advertise(0, dst)
		from.Send(transport.Header{}, src[:8])
		from.Send(transport.Header{}, src[:directBody])
		from.Place(0, token, src)
		for left := 4; left > 0; runtime.Gosched() {
			turn(ranks[0])
			turn(ranks[1])
			if _, _, ok := to.Peek(); ok {
				to.Release()
				left--
			}
			for _, l := range [...]*link{from, to} {
				if _, ok := l.Placed(); ok {
					left--
				}
			}
		}
	}
	// The count is the whole process's, and the spare one of two simultaneous dials may
	// still be shaking hands.
	allocations := testing.AllocsPerRun(50, exchange)
	for try := 0; allocations > 0 && try < 5; try++ {
		allocations = testing.AllocsPerRun(50, exchange)
	}
	require.Zero(t, allocations)
}
