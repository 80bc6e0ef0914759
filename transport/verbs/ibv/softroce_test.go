//go:build linux && amd64

package ibv

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/testenv"
	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
)

// TestSoftRoCE boots a guest with the kernel's software RoCE device, and runs
// itself there.
func TestSoftRoCE(t *testing.T) {
	if cmdline, _ := os.ReadFile("/proc/cmdline"); strings.HasSuffix(string(cmdline), " rxe-vm\n") {
		inGuest(t)
		return
	}
	if testing.Short() || os.Getenv("CI") != "true" && os.Getenv("RONDO_TEST_VM") != "1" {
		t.Skip("boots a virtual machine for a minute or two: set RONDO_TEST_VM=1 and leave out -short")
	}
	testenv.Need(t, "qemu-system-x86_64", "busybox", "cpio", "xz", "apt-get", "setpriv", "prlimit", "unshare")
	self, err := os.Executable()
	require.NoError(t, err)
	rondo := testenv.Build(t, "./cmd/rondo", "CGO_ENABLED=0")
	checked := testenv.Build(t, "./transport/verbs/ibv/testdata/checked", "CGO_ENABLED=0")

	// The programs go to /run, which every user can read.
	const job = `install "$1" /run/rondo && install "$2" /run/checked && PATH=/run:$PATH exec "$3" -test.v -test.timeout=280s -test.run "$4"`
	_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	out, err := exec.Command("testdata/rxe-vm.sh", "sh", "-c", job, "sh", rondo, checked, self, "^TestSoftRoCE$/"+subtests).CombinedOutput()
	t.Logf("%s", out)
	require.NoError(t, err)
	require.Contains(t, string(out), "--- PASS: TestSoftRoCE/")
}

const (
	overVerbs = "RONDO_TRANSPORT=verbs "
	asNobody  = " setpriv --reuid=65534 --regid=65534 --clear-groups "
)

// twoHosts leaves the transports to the job. A network namespace stands in for a
// second host, so ranks 0 and 1 share memory and reach rank 2 by RDMA.
const twoHosts = `set -e
ip netns add far
ip link add near type veth peer name far netns far
ip address add 192.0.2.1/24 dev near && ip link set near up
ip -n far address add 192.0.2.2/24 dev far && ip -n far link set far up
export RONDO_SIZE=3 RONDO_ADDR=192.0.2.1:20000 RONDO_SECRET=$(cat /proc/sys/kernel/random/uuid)
rank="checked -largest 1048576 -largest-made 1048576"
RONDO_RANK=0 $rank &
RONDO_RANK=1 $rank &
RONDO_RANK=2 ip netns exec far $rank
wait`

func inGuest(t *testing.T) {
	t.Chdir("/run")
	t.Run("Info", func(t *testing.T) {
		out := succeeds(t, "rondo info")
		assert.Contains(t, out, "port 1: active, Ethernet, 2.5 Gb/s, MTU 4096, largest message 8 MiB")
		assert.Contains(t, out, "GID 1: 198.51.100.1, RoCE v2")
		assert.Contains(t, out, "chosen: rxe0:1, GID 1")
	})
	t.Run("Conformance", func(t *testing.T) { transporttest.Run(t, Open, transport.Config{}) })

	for name, command := range map[string]string{
		"Collectives":          "rondo run -n 3 checked",
		"CollectivesUnder8MiB": "prlimit --memlock=8388608" + asNobody + "rondo run -n 3 checked -largest-made 1048576",
	} {
		t.Run(name, func(t *testing.T) {
			packets, unready := counter(t, "sent_pkts"), counter(t, "send_rnr_err")
			assert.Equal(t, 3, strings.Count(succeeds(t, overVerbs+command), "cases were right"))
			assert.Greater(t, counter(t, "sent_pkts")-packets, 2*32<<20/4096, "the data went some other way")
			assert.Equal(t, unready, counter(t, "send_rnr_err"), "a message came before its receive")
		})
	}
	t.Run("AutoBetweenHosts", func(t *testing.T) {
		packets := counter(t, "sent_pkts")
		assert.Equal(t, 3, strings.Count(succeeds(t, twoHosts), "cases were right"))
		assert.Greater(t, counter(t, "sent_pkts")-packets, 2<<20/4096, "the data went some other way")
	})
	t.Run("Bench", func(t *testing.T) {
		out := succeeds(t, overVerbs+"rondo run -n 2 rondo bench --turns 1") // the manual's command, with less timing
		assert.Contains(t, out, "alltoall on 2 ranks, results checked")
	})
	t.Run("KilledRank", func(t *testing.T) {
		out := fails(t, overVerbs+"rondo run -n 3 checked -kill 1")
		assert.Contains(t, out, "rank 0 got ErrPeerLost")
		assert.Contains(t, out, "rank 2 got ErrPeerLost")
		assert.Contains(t, out, "rank 1 was killed")
	})

	const job = overVerbs + "rondo run -n 2 checked"
	t.Run("LowMemlock", func(t *testing.T) {
		assert.Contains(t, fails(t, "prlimit --memlock=65536"+asNobody+"env "+job), "the memlock limit is 64 KiB: raise it with `ulimit -l`")
		assert.Contains(t, fails(t, "prlimit --memlock=8388608"+asNobody+"env "+job+" -largest 0"), "the memlock limit is 8 MiB; raise it with `ulimit -l`")
		assert.Contains(t, succeeds(t, "prlimit --memlock=65536 rondo info"), "memlock limit: unlimited", "root is exempt")
	})
	t.Run("MissingLibrary", func(t *testing.T) {
		const hide = "mount --bind /dev/null /usr/lib/x86_64-linux-gnu/libibverbs.so.1"
		assert.Contains(t, fails(t, "unshare --mount sh -c '"+hide+" && "+job+"'"), "install libibverbs1")
	})
	t.Run("PortDown", func(t *testing.T) {
		succeeds(t, "ip link set dummy0 down")
		assert.Contains(t, fails(t, job), "port rxe0:1 is down: check its cable, and bring its network interface up")
	})
	t.Run("NoDevice", func(t *testing.T) {
		succeeds(t, "rdma link delete rxe0")
		assert.Contains(t, fails(t, job), "no RDMA device: load the adapter's driver")
	})
}

func shell(t *testing.T, command string) (string, error) {
	out, err := exec.Command("sh", "-c", command).CombinedOutput()
	t.Logf("$ %s\n%s", command, out)
	return string(out), err
}

func succeeds(t *testing.T, command string) string {
	out, err := shell(t, command)
	require.NoError(t, err)
	return out
}

func fails(t *testing.T, command string) string {
	out, err := shell(t, command)
	require.Error(t, err)
	return out
}

// counter reads one of the device's own counters.
func counter(t *testing.T, name string) int {
	text, err := os.ReadFile(filepath.Join("/sys/class/infiniband/rxe0/ports/1/hw_counters", name))
	require.NoError(t, err)
	n, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)
	return n
}
