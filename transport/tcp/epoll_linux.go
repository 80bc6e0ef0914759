package tcp

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// epoller is the poller for Linux. It takes sockets out of Go's poller, which
// would wake an idle thread for every packet, and into an epoll set of its own.
// Go's poller sees that set through a second one, the gate, which lets one event
// through for each arm.
type epoller struct {
	set     int
	gate    *os.File
	gateFD  int
	watcher chan struct{} // closed when it has ended
	events  [64]unix.EpollEvent
	sockets []*rawSocket
}

func newPoller(wake func()) (poller, error) {
	set, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	gate, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("epoll_create1", err), unix.Close(set))
	}
	err = errors.Join(unix.SetNonblock(gate, true), control(gate, unix.EPOLL_CTL_ADD, set, unix.EPOLLONESHOT, 0))
	p := &epoller{set: set, gate: os.NewFile(uintptr(gate), "epoll"), gateFD: gate, watcher: make(chan struct{})}
	go p.watch(wake)
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

// watch stays parked in Go's poller until the gate is closed.
func (p *epoller) watch(wake func()) {
	defer close(p.watcher)
	gate, _ := p.gate.SyscallConn() // only a nil file fails
	var event [1]unix.EpollEvent
	_ = gate.Read(func(fd uintptr) bool {
		if n, _ := epollNow(int(fd), event[:]); n > 0 {
			wake()
		}
		return false
	})
}

func control(set, op, fd int, events uint32, peer int) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(set, op, fd, &unix.EpollEvent{Events: events, Fd: int32(peer)}))
}

func (p *epoller) adopt(conn *net.TCPConn, peer int) (socket, error) {
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	s := &rawSocket{set: p.set, peer: peer}
	var dupErr error
	err = raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err = errors.Join(err, os.NewSyscallError("fcntl", dupErr)); err != nil {
		return nil, err
	}
	if err := s.watch(true, false); err != nil {
		return nil, errors.Join(err, s.close())
	}
	p.sockets = append(p.sockets, s)
	return s, nil
}

var direct = os.Getenv("X_DIRECT") != ""

func (p *epoller) ready(peers []int) ([]int, error) {
	if len(p.sockets) == 0 {
		return peers, nil
	}
	if direct && len(p.sockets) == 1 {
		return append(peers, p.sockets[0].peer), nil
	}
	n, err := epollNow(p.set, p.events[:])
	for _, event := range p.events[:n] {
		peers = append(peers, int(event.Fd))
	}
	return peers, err
}

func (p *epoller) arm() error {
	return control(p.gateFD, unix.EPOLL_CTL_MOD, p.set, unix.EPOLLIN|unix.EPOLLONESHOT, 0)
}

func (p *epoller) close() error {
	err := p.gate.Close()
	<-p.watcher
	return errors.Join(err, unix.Close(p.set))
}

// watch leaves the set when it wants nothing, or epoll would report a hang-up.
func (s *rawSocket) watch(input, room bool) error {
	var events uint32
	if input {
		events |= unix.EPOLLIN
	}
	if room {
		events |= unix.EPOLLOUT
	}
	op := unix.EPOLL_CTL_MOD
	switch {
	case events == 0:
		op = unix.EPOLL_CTL_DEL
	case !s.watched:
		op = unix.EPOLL_CTL_ADD
	}
	s.watched = events != 0
	return control(s.set, op, s.fd, events, s.peer)
}

// close leaves the set first: a child between fork and exec may hold the socket open.
func (s *rawSocket) close() (err error) {
	if s.watched {
		err = s.watch(false, false)
	}
	return errors.Join(err, unix.Close(s.fd))
}
