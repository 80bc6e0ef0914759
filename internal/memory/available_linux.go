package memory

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// CheckAvailable refuses a size that this host could never provide. The kernel
// would agree to it, and kill a process later.
func CheckAvailable(size int) error {
	var host unix.Sysinfo_t
	if err := unix.Sysinfo(&host); err != nil {
		return os.NewSyscallError("sysinfo", err)
	}
	total := (uint64(host.Totalram) + uint64(host.Totalswap)) * uint64(host.Unit) //nolint:unconvert // 32-bit CPUs need it
	if uint64(size) > total {
		return fmt.Errorf("this host has only %d bytes of memory", total)
	}
	return nil
}
