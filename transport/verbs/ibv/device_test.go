//go:build linux && (amd64 || arm64)

package ibv

import (
	"context"
	"encoding/binary"
	"os"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
	"github.com/rondo-hpc/rondo/transport/verbs"
)

var roceGIDs = []string{
	"IB/RoCE v1=fe80::1", "RoCE v2=fe80::1", "", "IB/RoCE v1=::ffff:192.0.2.1", "RoCE v2=::ffff:192.0.2.1",
}

func TestDescribe(t *testing.T) {
	useFakeKernel(t, roceGIDs...)
	setenv(t, "FAKE_LINK_LAYER=2", "FAKE_MTU=3")
	const gids = `
    GID 0: fe80::1, RoCE v1
    GID 1: fe80::1, RoCE v2
    GID 3: 192.0.2.1, RoCE v1
    GID 4: 192.0.2.1, RoCE v2`
	assert.Equal(t, "memlock limit: "+size(memlock())+`
mlx5_0: firmware 16.35.1012
  port 1: down, Ethernet, 100 Gb/s, MTU 1024, largest message 1 GiB`+gids+`
  port 2: active, Ethernet, 100 Gb/s, MTU 1024, largest message 1 GiB`+gids+`
chosen: mlx5_0:2, GID 4
data path: mlx5 in Go, BlueFlame on
`, Describe("", ""))
	assert.Contains(t, Describe("MLX5_0:2", "1"), "chosen: mlx5_0:2, GID 1\n")
}

func TestDataPath(t *testing.T) {
	for setting, want := range map[string]string{
		"MLX5_SHUT_UP_BF=0":      "mlx5 in Go, BlueFlame on",
		"MLX5_SHUT_UP_BF=1":      "mlx5 in Go, BlueFlame off (MLX5_SHUT_UP_BF is set)",
		"MLX5_SHUT_UP_BF=":       "mlx5 in Go, BlueFlame off (MLX5_SHUT_UP_BF is set)",
		"FAKE_WRITE_COMBINING=0": "mlx5 in Go, BlueFlame off (the driver offers no write-combining register)",
		"MLX5_QP_SIGNATURE=1":    "the provider's post and poll",
	} {
		t.Run(setting, func(t *testing.T) {
			useFakeKernel(t)
			setenv(t, setting)
			assert.Contains(t, Describe("", ""), "data path: "+want)
		})
	}
}

// linkError opens a job of two ranks through the registry, and returns why they
// have no link.
func linkError(t *testing.T, cfg transport.Config) error {
	cfg.InProcess = true
	_, err := transporttest.Open(t, transport.Registered("verbs"), 2, cfg)[0].Link(1)
	return err
}

func TestErrorsSayWhatToDo(t *testing.T) {
	for name, c := range map[string]struct {
		env                 []string
		remove, device, gid string
		want                string
	}{
		"no device":         {remove: "class/infiniband_verbs/uverbs0", want: "no RDMA device: load the adapter's driver"},
		"no provider":       {remove: "class/infiniband/mlx5_0/device", want: "pass /dev/infiniband in; otherwise install"},
		"no permission":     {env: []string{"FAKE_DENIED=1"}, want: "needs read and write access to /dev/infiniband"},
		"cable out":         {env: []string{"FAKE_STATE=1"}, want: "port mlx5_0:2 is down: check its cable and its switch port"},
		"no subnet manager": {env: []string{"FAKE_STATE=2"}, want: "port mlx5_0:2 has a link but is not active: start a subnet manager"},
		"interface down":    {env: []string{"FAKE_STATE=1", "FAKE_LINK_LAYER=2"}, want: "bring its network interface up"},
		"no address":        {remove: "class/infiniband/mlx5_0/ports", want: "mlx5_0:2 has no GID: give its network interface an IP address"},
		"named port down":   {device: "mlx5_0:1", want: "port mlx5_0:1 is down"},
		"unknown device":    {device: "mlx5_1", want: `no RDMA device is called "mlx5_1": set RONDO_DEVICE to one of mlx5_0`},
		"unknown port":      {device: "mlx5_0:3", want: "mlx5_0 has no port 3"},
		"unknown GID":       {gid: "5", want: "mlx5_0:2 has no GID 5: unset RONDO_GID"},
		"malformed GID":     {gid: "v2", want: `RONDO_GID is "v2"`},
	} {
		t.Run(name, func(t *testing.T) {
			useFakeKernel(t)
			setenv(t, c.env...)
			require.NoError(t, os.RemoveAll(c.remove))
			assert.ErrorContains(t, linkError(t, transport.Config{Device: c.device, GID: c.gid}), c.want)
			assert.Contains(t, Describe(c.device, c.gid), c.want)
		})
	}
}

func TestNoDeviceNeedsNoLibrary(t *testing.T) {
	t.Setenv("SYSFS_PATH", t.TempDir())
	load := loadLibrary
	defer func() { loadLibrary = load }()
	loadLibrary = func() error { t.Error("loaded the library"); return nil }
	assert.ErrorIs(t, linkError(t, transport.Config{}), errNoDevice)
}

func TestMissingOrOldLibrary(t *testing.T) {
	assert.ErrorContains(t, bind("libibverbs-absent.so.1", nil), "install libibverbs1 and ibverbs-providers")
	assert.EqualError(t, bind("libc.so.6", []symbol{{"_ibv_query_gid_ex", new(uintptr)}}),
		"libc.so.6 lacks _ibv_query_gid_ex: upgrade to rdma-core 32 or later")
}

func TestDeviceLimits(t *testing.T) {
	useFakeKernel(t)
	_, err := openDevice(transport.Config{}, verbs.Needs{Completions: 1 << 22})
	assert.ErrorContains(t, err, "mlx5_0 allows 4194303: use fewer ranks")

	setenv(t, "FAKE_NO_QUEUE_PAIRS=1")
	_, err = mustOpen(t, smallNeeds).NewQueuePair()
	assert.ErrorIs(t, err, unix.ENOSPC)
}

func TestInlineProbe(t *testing.T) {
	useFakeKernel(t)
	assert.Equal(t, smallNeeds.Inline, mustCreate(t, mustOpen(t, smallNeeds)).MaxInline())

	setenv(t, "FAKE_LONGEST_REQUEST=256") // of which the library keeps 196 bytes for headers
	d := mustOpen(t, smallNeeds)
	assert.Equal(t, 60, mustCreate(t, d).MaxInline())
	assert.Equal(t, 60, mustCreate(t, d).MaxInline())
}

func TestConnect(t *testing.T) {
	for name, c := range map[string]struct {
		gids, both, peer []string
		want             string
	}{
		"InfiniBand": {
			peer: []string{"FAKE_LID=9", "FAKE_MTU=4"},
			want: "mtu=2048 qp=0xabcdef lid=9",
		},
		"InfiniBand to a port that needs a global header": {
			peer: []string{"FAKE_PORT_FLAGS=1"},
			want: "mtu=4096 qp=0xabcdef lid=7 from=0 to=fe80::2:c903:0:1 hops=255",
		},
		"RoCE": {
			gids: roceGIDs, both: []string{"FAKE_LINK_LAYER=2", "FAKE_LID=0", "FAKE_MTU=3"}, peer: []string{"FAKE_MTU=5"},
			want: "mtu=1024 qp=0xabcdef lid=0 from=4 to=::ffff:192.0.2.1 hops=255",
		},
	} {
		t.Run(name, func(t *testing.T) {
			useFakeKernel(t, c.gids...)
			setenv(t, c.both...)
			q := mustCreate(t, mustOpen(t, smallNeeds))
			setenv(t, c.peer...)
			require.NoError(t, q.Connect(mustOpen(t, smallNeeds).Port().Address, 0xabcdef))
			require.NoError(t, q.Halt())
			assert.Equal(t, "mask=0x39 port=2 access=2", fake.modified(stateInit))
			assert.Equal(t, "mask=0x129181 port=2 "+c.want, fake.modified(stateReceiving))
			assert.Equal(t, "mask=0x12e01 timeout=18 retries=7 rnr=7", fake.modified(stateSending))
			assert.Equal(t, "mask=0x1", fake.modified(stateError))
		})
	}
}

func TestConnectFails(t *testing.T) {
	useFakeKernel(t, roceGIDs...)
	setenv(t, "FAKE_LINK_LAYER=2", "FAKE_UNREACHABLE=1")
	d := mustOpen(t, smallNeeds)
	q := mustCreate(t, d)
	assert.ErrorContains(t, q.Connect(d.Port().Address[1:], 1), "not the address of an RDMA port")
	assert.ErrorContains(t, q.Connect(d.Port().Address, 1), "connection timed out: check that 192.0.2.1 reaches 192.0.2.1")
}

func TestNetwork(t *testing.T) {
	for gid, want := range map[string]string{
		"0": "RoCE v1 over IPv6", "1": "RoCE v2 over IPv6", "4": "RoCE v2 over IPv4", "": "InfiniBand subnet fe80::/64",
	} {
		t.Run(want, func(t *testing.T) {
			if gid == "" {
				useFakeKernel(t)
			} else {
				useFakeKernel(t, roceGIDs...)
				setenv(t, "FAKE_LINK_LAYER=2")
			}
			d, err := openDevice(transport.Config{GID: gid}, smallNeeds)
			require.NoError(t, err)
			assert.Equal(t, want, d.Port().Network)
			assert.NoError(t, d.Close())
		})
	}
}

func TestRegionKeepsItsBuffer(t *testing.T) {
	useFakeKernel(t)
	d := mustOpen(t, smallNeeds)
	for writable, access := range map[bool]uint32{false: 0, true: accessLocalWrite | accessRemoteWrite} {
		buf := make([]byte, 1<<20)
		alive := weak.Make(&buf[0])
		region, err := d.Register(buf, writable)
		require.NoError(t, err)
		assert.Equal(t, [2]uint32{0x100 + access, 0x200 + access}, [2]uint32{region.LocalKey, region.RemoteKey})
		runtime.GC()
		assert.NotNil(t, alive.Value())
		require.NoError(t, region.Release())
		assert.Eventually(t, func() bool { runtime.GC(); return alive.Value() == nil }, time.Minute, time.Millisecond)
	}
}

// roomy is a device with no memlock limit.
type roomy struct{ verbs.Device }

func (r roomy) Port() verbs.Port {
	p := r.Device.Port()
	p.LockLimit = unlimited
	return p
}

// The queues have the sizes that libmlx5 gives them, which verbs.Pinned can only predict.
func TestPinnedMemoryOf64Ranks(t *testing.T) {
	useFakeKernel(t)
	const size = 64
	start := fake.pinned()
	ranks := transporttest.Open(t, func(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
		return verbs.Open(ctx, cfg, func(needs verbs.Needs) (verbs.Device, error) {
			d, err := openDevice(cfg, needs)
			return roomy{d}, err
		})
	}, size, transport.Config{InProcess: true})
	opened := fake.pinned()
	for peer := 1; peer < size; peer++ {
		ranks[0].To(peer).Send(transport.Header{}, nil)
	}
	_, err := ranks[0].Poll()
	require.NoError(t, err)
	pinned := uint64((opened-start)/size + fake.pinned() - opened)
	t.Logf("rank 0 pins %d KiB of a promised %d KiB", pinned>>10, verbs.Pinned(size)>>10)
	assert.LessOrEqual(t, pinned, verbs.Pinned(size))
	assert.Greater(t, pinned, verbs.Pinned(size)/2)
	assert.Less(t, verbs.Pinned(size), uint64(8<<20))
}

// waking returns needs whose Wake can be awaited.
func waking() (verbs.Needs, <-chan struct{}) {
	needs, woken := smallNeeds, make(chan struct{}, 1)
	needs.Wake = func() { woken <- struct{}{} }
	return needs, woken
}

// raise puts an event on the completion channel, as the kernel would.
func (d *device) raise(t require.TestingT) {
	require.NoError(t, binary.Write(d.events.file, binary.NativeEndian, uint64(d.cq)))
}

func TestEventsWakeAndAreAcknowledged(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	useFakeKernel(t)
	needs, woken := waking()
	d := mustOpen(t, needs)
	for range 5 {
		require.NoError(t, d.Arm())
		d.raise(t)
		<-woken
	}
	require.NoError(t, d.Close()) // hangs if an event is unacknowledged
	assert.Empty(t, woken)
}

func TestBrokenChannelWakesAndFails(t *testing.T) {
	useFakeKernel(t)
	needs, woken := waking()
	d := mustOpen(t, needs)
	unreadable, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer unreadable.Close()
	require.NoError(t, unix.Dup3(int(unreadable.Fd()), int(d.events.channel.fd), unix.O_CLOEXEC))
	d.raise(t)
	<-woken
	assert.ErrorIs(t, d.Arm(), unix.EBADF)
}
