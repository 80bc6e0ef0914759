package measure

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Sleep gives up the CPU for d, as precisely as the kernel can. time.Sleep
// may round up to a millisecond, and a thread's default timer slack is 50 µs.
func Sleep(d time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// A failure only lengthens the sleep, and callers who care measure it.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	left := unix.NsecToTimespec(int64(d))
	for unix.Nanosleep(&left, &left) == unix.EINTR { //nolint:revive // the condition does the work
	}
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 0, 0, 0, 0) // back to the default
}
