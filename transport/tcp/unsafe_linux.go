package tcp

import (
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rawSocket is a socket that bypasses the scheduler's bookkeeping for system
// calls, which is safe because none of its calls blocks.
type rawSocket struct {
	poller           *epoller
	fd, peer         int
	wanted, enrolled uint32 // epoll events

	vectors [3]unix.Iovec
	message unix.Msghdr
}

func (s *rawSocket) read(first, second []byte) (int, error) {
	n, errno := s.transfer(unix.SYS_RECVFROM, unix.SYS_RECVMSG, first, second, nil)
	if n == 0 && errno == 0 {
		return 0, io.EOF
	}
	return n, failure("read", errno)
}

func (s *rawSocket) write(first, second, third []byte) (int, error) {
	n, errno := s.transfer(unix.SYS_SENDTO, unix.SYS_SENDMSG, first, second, third)
	return n, failure("write", errno)
}

// transfer makes the plain call, which is cheaper, if only one part has bytes.
func (s *rawSocket) transfer(plain, vectored uintptr, parts ...[]byte) (int, unix.Errno) {
	const flags = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	count := 0
	for _, part := range parts {
		if len(part) > 0 {
			s.vectors[count].Base = &part[0]
			s.vectors[count].SetLen(len(part))
			count++
		}
	}
	var n uintptr
	var errno unix.Errno
	if only := &s.vectors[0]; count == 1 {
		n, _, errno = unix.RawSyscall6(plain, uintptr(s.fd), uintptr(unsafe.Pointer(only.Base)), uintptr(only.Len), flags, 0, 0)
	} else {
		s.message.Iov = only
		s.message.SetIovlen(count)
		n, _, errno = unix.RawSyscall(vectored, uintptr(s.fd), uintptr(unsafe.Pointer(&s.message)), flags)
	}
	clear(s.vectors[:count]) // lets go of the caller's buffers
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// epollNow returns the events that are ready, without waiting.
func epollNow(set int, events []unix.EpollEvent) (int, error) {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(set), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
	if errno != 0 {
		return 0, failure("epoll_wait", errno)
	}
	return int(n), nil
}

// failure is nil if the call worked, or may work later.
func failure(call string, errno unix.Errno) error {
	if errno == 0 || errno == unix.EAGAIN || errno == unix.EINTR {
		return nil
	}
	return os.NewSyscallError(call, errno)
}
