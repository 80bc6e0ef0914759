//go:build linux && (amd64 || arm64)

package ibv

import (
	"errors"
	"fmt"
	"math"

	"golang.org/x/sys/unix"
)

const unlimited = math.MaxUint64 // as RLIM_INFINITY is

// memlock returns how many bytes this process may pin.
func memlock() uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) != nil || exemptFromMemlock() {
		return unlimited
	}
	return limit.Cur
}

// exemptFromMemlock reports whether the process has CAP_IPC_LOCK, as RDMA
// containers often do. It counts only in the initial user namespace.
func exemptFromMemlock() bool {
	const initialNamespace = 0xeffffffd // the kernel's PROC_USER_INIT_INO
	var capabilities [2]unix.CapUserData
	var namespace unix.Stat_t
	return unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &capabilities[0]) == nil &&
		capabilities[0].Effective&(1<<unix.CAP_IPC_LOCK) != 0 &&
		unix.Stat("/proc/self/ns/user", &namespace) == nil && namespace.Ino == initialNamespace
}

// explain names a failed step that pins memory. The kernel reports the memlock
// limit as ENOMEM, or as EPERM when the limit is zero.
func explain(step string, err error) error {
	if limit := memlock(); limit != unlimited && (errors.Is(err, unix.ENOMEM) || errors.Is(err, unix.EPERM)) {
		return fmt.Errorf("%s: %w: the memlock limit is %s; raise it with `ulimit -l`, "+
			"in /etc/security/limits.conf, or with LimitMEMLOCK= for a systemd service", step, err, size(limit))
	}
	return fmt.Errorf("%s: %w", step, err)
}

// size writes a number of bytes in the largest unit that divides it.
func size(n uint64) string {
	if n == unlimited {
		return "unlimited"
	}
	units := []string{"bytes", "KiB", "MiB", "GiB"}
	for n > 0 && n%1024 == 0 && len(units) > 1 {
		n, units = n/1024, units[1:]
	}
	return fmt.Sprintf("%d %s", n, units[0])
}
