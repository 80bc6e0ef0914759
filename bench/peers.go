//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// A library is an MPI installation from conda-forge.
type library struct {
	name     string
	packages []string
	headers  *library // set if it has none of its own, but shares this one's ABI
}

var (
	openMPI  = &library{name: "ompi", packages: []string{"openmpi=5", "ucx", "ucc"}}
	mpich    = &library{name: "mpich", packages: []string{"mpich"}}
	intelMPI = &library{name: "impi", packages: []string{"impi_rt"}, headers: mpich}
)

// peerLibraries gives the library behind each peer.
var peerLibraries = map[string]*library{"libnbc": openMPI, "ucx": openMPI, "ucc": openMPI, "mpich": mpich, "intel": intelMPI}

// peer returns the way to launch an MPI peer: bound to cores while there are
// enough, and confined to shared memory or to loopback TCP.
func (w workshop) peer(name string, ranks int, tcp bool) (launch, error) {
	lib := peerLibraries[name]
	prefix := w.prefix(lib)
	crowded := ranks > runtime.NumCPU()
	l := launch{name: name, ranks: ranks, env: []string{
		"PATH=" + filepath.Join(prefix, "bin") + ":" + os.Getenv("PATH"),
		"UCX_TLS=" + either(tcp, "tcp,self", "sm,self"),
	}}
	if tcp {
		l.env = append(l.env, "UCX_NET_DEVICES=lo")
	}
	var flags string
	switch lib {
	case openMPI:
		flags = either(crowded, "--oversubscribe", "--bind-to core") + either(os.Geteuid() == 0, " --allow-run-as-root", "")
		flags += either(tcp, " --mca btl self,tcp --mca btl_tcp_if_include lo", " --mca btl self,sm")
		flags += either(name == "libnbc", " --mca pml ob1", " --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any")
		flags += either(name == "ucc", " --mca coll_ucc_enable 1 --mca coll_ucc_priority 100", "")
	case mpich:
		flags = "-hosts 127.0.0.1 -launcher fork -iface lo -bind-to core"
		if tcp {
			l.env = append(l.env, "MPIR_CVAR_NOLOCAL=1")
		}
	case intelMPI:
		if tcp {
			return launch{}, fmt.Errorf("peer %s races only over shared memory", name)
		}
		flags = "-hosts 127.0.0.1 -bootstrap fork -iface lo"
		l.env = append(l.env, "I_MPI_ROOT="+prefix, "I_MPI_FABRICS=shm")
	}
	l.args = append([]string{filepath.Join(prefix, "bin", "mpiexec")}, strings.Fields(flags)...)
	l.args = append(l.args, "-n", strconv.Itoa(ranks), w.mpiDriver(lib))
	return l, nil
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
