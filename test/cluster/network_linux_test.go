package cluster

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/keepalive"
	"github.com/rondo-hpc/rondo/internal/testenv"
	"github.com/rondo-hpc/rondo/nbc"
)

const (
	hosts        = 3
	ranksPerHost = 2
	noticeCut    = 30 * time.Second
)

// network is three hosts and a switch, each a network namespace with no way
// out. Besides eth0, every host has two traps: docker0, with one address on all
// of them, and decoy0, on a shared subnet that carries nothing. As on Debian,
// the first host's name is a loopback address on that host.
type network struct {
	t        *testing.T
	name     string
	etcHosts string // a folder with each host's /etc/hosts
}

func needRoot(t *testing.T, tool string, others ...string) {
	needProcesses(t)
	testenv.Need(t, "unshare", append(others, tool)...)
	if out, err := exec.Command("unshare", "--net", "--mount", "true").CombinedOutput(); err != nil {
		testenv.Missing(t, "needs root, to make namespaces: %s", out)
	}
}

func newNetwork(t *testing.T) *network {
	needRoot(t, "ip", "mount")
	n := &network{t: t, name: "rondo-" + rand.Text()[:8], etcHosts: t.TempDir()}
	n.addNamespace("switch")
	n.ip("switch", "link add name br0 up type bridge")
	for host := range hosts {
		name, last := fmt.Sprint(host), host+1
		n.addNamespace(name)
		n.ip(name,
			"link set lo up",
			"link add name docker0 up type bridge",
			"address add 172.17.0.1/16 dev docker0",
			"link add name decoy0 up type veth peer name nowhere0",
			"link set nowhere0 up",
			fmt.Sprintf("address add 198.51.100.%d/24 dev decoy0", last),
			fmt.Sprintf("link add name eth0 up type veth peer name port%d netns %s-switch", host, n.name),
			fmt.Sprintf("address add 192.0.2.%d/24 dev eth0", last))
		n.ip("switch", fmt.Sprintf("link set port%d master br0 up", host))
		entry := "192.0.2.1 first\n"
		if host == 0 {
			entry = "127.0.1.1 first\n"
		}
		require.NoError(t, os.WriteFile(filepath.Join(n.etcHosts, name), []byte(entry), 0o600))
	}
	return n
}

func (n *network) addNamespace(name string) {
	run := func(verb string) {
		out, err := exec.Command("ip", "netns", verb, n.name+"-"+name).CombinedOutput()
		require.NoError(n.t, err, "%s", out)
	}
	run("add")
	n.t.Cleanup(func() { run("delete") })
}

func (n *network) ip(namespace string, commands ...string) {
	cmd := exec.Command("ip", "-netns", n.name+"-"+namespace, "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n"))
	out, err := cmd.CombinedOutput()
	require.NoError(n.t, err, "%s", out)
}

// job spreads ranks round the hosts in turn, so that neighbours are far apart.
// Each rank has mounts of its own under "ip netns exec".
func (n *network) job(s script, env ...string) setup {
	return setup{
		script: s, size: hosts * ranksPerHost, transport: "auto", env: append([]string{"RONDO_ADDR=first:7400"}, env...),
		prefix: func(rank int) []string {
			host := fmt.Sprint(rank % hosts)
			return []string{"ip", "netns", "exec", n.name + "-" + host,
				"sh", "-c", `mount --bind "$0" /etc/hosts && exec "$1"`, filepath.Join(n.etcHosts, host)}
		},
	}
}

func TestThreeHosts(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	t.Run("collectives", func(t *testing.T) {
		requireSuccess(t, start(t, n.job(script{Play: randomCases, Cases: 100, Bytes: 1 << 20})).reports())
	})
	t.Run("shm within a host and tcp between", func(t *testing.T) {
		const block = 300 << 10
		for _, r := range requireSuccess(t, start(t, n.job(script{Play: alltoall, Bytes: block})).reports()) {
			assert.EqualValues(t, (ranksPerHost-1)*block, r.Sent["shm"])
			assert.EqualValues(t, (hosts-1)*ranksPerHost*block, r.Sent["tcp"])
		}
	})
	t.Run("a killed rank", func(t *testing.T) {
		startUnderWay(t, n.job(script{Play: shuffle, Bytes: 1 << 20})).strike(killed, 4)
	})
	t.Run("the decoy is an error when it is asked for", func(t *testing.T) {
		for _, r := range start(t, n.job(script{Play: barrier}, "RONDO_INTERFACE=decoy0")).reports() {
			assert.Equal(t, nbc.ErrPeerLost.Error(), r.Kind, r.Err)
			assert.Contains(t, r.Err, "198.51.100.")
		}
	})
	t.Run("shm alone is an error", func(t *testing.T) {
		for _, r := range start(t, n.job(script{Play: barrier}, "RONDO_TRANSPORT=shm")).reports() {
			assert.Contains(t, r.Err, "transport shm does not reach rank")
		}
	})
	t.Run("IPv6", func(t *testing.T) {
		for host := range hosts {
			n.ip(fmt.Sprint(host), fmt.Sprintf("address add 2001:db8::%d/64 dev eth0 nodad", host+1), "address flush dev eth0 to 0.0.0.0/0")
		}
		requireSuccess(t, start(t, n.job(script{Play: alltoall, Bytes: 1 << 10}, "RONDO_ADDR=[2001:db8::1]:7400")).reports())
	})
	t.Run("link-local IPv6", func(t *testing.T) {
		for host := range hosts {
			n.ip(fmt.Sprint(host), "address flush dev eth0", fmt.Sprintf("address add fe80::%d/64 dev eth0 nodad", host+1))
		}
		requireSuccess(t, start(t, n.job(script{Play: alltoall, Bytes: 1 << 10}, "RONDO_ADDR=[fe80::1%eth0]:7400")).reports())
	})
}

// The three jobs sit out the keep-alive timeout together.
func TestSilence(t *testing.T) {
	t.Parallel()
	busy := func(n *network) *job { return startUnderWay(t, n.job(script{Play: shuffle, Bytes: 1 << 20})) }

	suspended := busy(newNetwork(t))
	suspended.stop(4)

	// The cut host keeps its carrier, so nothing tells its kernel.
	n := newNetwork(t)
	hostCut := busy(n)
	n.ip("switch", "link set port2 nomaster")
	hostCutAt := time.Now()

	// Hosts 1 and 2 lose each other, but both still reach rank 0.
	n = newNetwork(t)
	pathCut := busy(n)
	n.ip("switch", "link set port1 type bridge_slave isolated on", "link set port2 type bridge_slave isolated on")
	pathCutAt := time.Now()

	reports := hostCut.reports()
	assert.Less(t, slowest(reports, hostCutAt), noticeCut)
	for _, r := range reports {
		assert.Equal(t, nbc.ErrPeerLost.Error(), r.Kind, r.Err)
		assert.NotEqual(t, r.Rank%hosts == 2, r.Blamed%hosts == 2, "rank %d must blame the other side: %s", r.Rank, r.Err)
	}
	reports = pathCut.reports()
	assert.Less(t, slowest(reports, pathCutAt), noticeCut)
	for _, r := range reports {
		assert.Equal(t, nbc.ErrPeerLost.Error(), r.Kind, r.Err)
		assert.NotZero(t, r.Blamed%hosts, r.Err)
	}

	time.Sleep(time.Until(hostCutAt.Add(keepalive.Timeout + 4*time.Second)))
	suspended.signal(4, syscall.SIGCONT)
	suspended.tell(0, proceed)
	requireSuccess(t, suspended.reports())
}
