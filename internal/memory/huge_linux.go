package memory

import "golang.org/x/sys/unix"

// HugePage is the size of one on the common CPUs.
const HugePage = 2 << 20

// Collapse asks the kernel to back b, and what shares its huge pages, with huge
// pages. It reports false if there are none to be had.
func Collapse(b []byte) bool {
	for at := Address(b) &^ (HugePage - 1); at < Address(b)+uintptr(len(b)); at += HugePage {
		// Other errors concern only this page: it is pinned, or not all ours.
		if _, _, errno := unix.Syscall(unix.SYS_MADVISE, at, HugePage, unix.MADV_COLLAPSE); errno == unix.ENOMEM {
			return false
		}
	}
	return true
}
