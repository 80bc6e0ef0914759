//go:build linux && (amd64 || arm64)

package ibv

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/verbs"
)

// fake holds the functions of testdata/*.c.
var fake struct {
	objects, pinned func() int
	modified        func(state int32) string
	postSends       func(qp *cQP, count int32, payload *byte, length uint32) status
}

// useFakeKernel shows the installed libibverbs and libmlx5 one ConnectX-5, with
// the given GIDs ("TYPE=ADDRESS", or empty for a gap) on each port. By default
// it has one InfiniBand GID.
func useFakeKernel(tb testing.TB, gids ...string) {
	tb.Helper()
	cc := needHeaders(tb, runtime.GOARCH)
	if fake.objects == nil {
		loadFakeKernel(tb, cc)
	}
	if gids == nil {
		gids = []string{"IB/RoCE v1=fe80::2:c903:0:1"}
	}
	files := map[string]string{
		"infiniband_verbs/abi_version":         "6",
		"infiniband_verbs/uverbs0/abi_version": "1",
		"infiniband_verbs/uverbs0/dev":         "0:0", // matches any device
		"infiniband_verbs/uverbs0/ibdev":       "mlx5_0",
		"infiniband/mlx5_0/node_type":          "1: CA",
		"infiniband/mlx5_0/device/modalias":    "pci:v000015B3d00001017sv",
	}
	for index, gid := range gids {
		if kind, addr, ok := strings.Cut(gid, "="); ok {
			for _, port := range []string{"infiniband/mlx5_0/ports/1", "infiniband/mlx5_0/ports/2"} {
				files[fmt.Sprintf("%s/gids/%d", port, index)] = netip.MustParseAddr(addr).StringExpanded()
				files[fmt.Sprintf("%s/gid_attrs/types/%d", port, index)] = kind
			}
		}
	}
	sysfs := fstest.MapFS{}
	for name, text := range files {
		sysfs["class/"+name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	tb.Chdir(tb.TempDir()) // the library reads SYSFS_PATH only once
	tb.Setenv("SYSFS_PATH", ".")
	require.NoError(tb, os.CopyFS(".", sysfs))
	tb.Cleanup(func() { assert.Zero(tb, fake.objects(), "kernel objects left") })
}

func loadFakeKernel(tb testing.TB, cc string) {
	library := filepath.Join(tb.TempDir(), "fakekernel.so")
	out, err := exec.Command(cc, "-O2", "-Wall", "-Wextra", "-shared", "-fPIC", "-o", library,
		"testdata/fakekernel.c", "testdata/post_sends.c", "-Wl,--no-as-needed", "-lmlx5", "-libverbs", "-ldl").CombinedOutput()
	require.NoError(tb, err, "%s", out)
	const deepBind = 8 // the libraries that come with it see its functions before libc's
	_, err = purego.Dlopen(library, purego.RTLD_NOW|deepBind)
	require.NoError(tb, err)
	require.NoError(tb, bind(library, []symbol{
		{"fake_objects", &fake.objects}, {"fake_pinned", &fake.pinned},
		{"fake_modified", &fake.modified}, {"post_sends", &fake.postSends},
	}))
}

// setenv takes settings of the form NAME=VALUE.
func setenv(tb testing.TB, settings ...string) {
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		tb.Setenv(name, value)
	}
}

var smallNeeds = verbs.Needs{Completions: 63, Sends: 32, Receives: 32, Inline: 256, Wake: func() {}}

func mustOpen(tb testing.TB, needs verbs.Needs) *device {
	tb.Helper()
	d, err := openDevice(transport.Config{}, needs)
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, d.Close()) })
	return d.(*device)
}

func mustCreate(tb testing.TB, d *device) verbs.QueuePair {
	tb.Helper()
	q, err := d.NewQueuePair()
	require.NoError(tb, err)
	tb.Cleanup(func() { assert.NoError(tb, q.Close()) })
	return q
}
