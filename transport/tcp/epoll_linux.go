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
//
// Even its own set costs a system call and some work for each packet. So a
// socket that alone keeps being ready turns hot: it leaves the set and is tried
// on every turn, until the caller sleeps or another socket takes its place.
type epoller struct {
	set     int
	gate    *os.File
	gateFD  int
	watcher chan struct{} // closed when it has ended
	events  [64]unix.EpollEvent
	members int                // sockets in the set
	sockets map[int]*rawSocket // by peer

	hot    *rawSocket
	latest int // the peer of the latest event
	streak int // its events in a row
}

// hotStreak is enough events to repay leaving and rejoining the set.
const hotStreak = 16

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
	p := &epoller{set: set, gate: os.NewFile(uintptr(gate), "epoll"), gateFD: gate, watcher: make(chan struct{}), sockets: map[int]*rawSocket{}}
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
	s := &rawSocket{poller: p, peer: peer}
	var dupErr error
	err = raw.Control(func(fd uintptr) { s.fd, dupErr = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	if err = errors.Join(err, os.NewSyscallError("fcntl", dupErr)); err != nil {
		return nil, err
	}
	if err := s.watch(true, false); err != nil {
		return nil, errors.Join(err, s.close())
	}
	p.sockets[peer] = s
	return s, nil
}

func (p *epoller) ready(peers []int) ([]int, error) {
	if p.hot != nil {
		peers = append(peers, p.hot.peer)
	}
	if p.members == 0 {
		return peers, nil
	}
	n, err := epollNow(p.set, p.events[:])
	for _, event := range p.events[:n] {
		peer := int(event.Fd)
		peers = append(peers, peer)
		if peer != p.latest {
			p.latest, p.streak = peer, 0
		}
		p.streak++
	}
	if err == nil && p.streak >= hotStreak {
		err = p.setHot(p.sockets[p.latest])
	}
	return peers, err
}

func (p *epoller) setHot(s *rawSocket) error {
	previous := p.hot
	p.hot, p.streak = s, 0
	return errors.Join(p.enrol(previous), p.enrol(s))
}

// enrol brings the set in line with what s wants. A socket that wants nothing
// leaves it, or epoll would go on reporting a hang-up.
func (p *epoller) enrol(s *rawSocket) error {
	if s == nil {
		return nil
	}
	events := s.wanted
	if s == p.hot {
		events = 0
	}
	op := unix.EPOLL_CTL_MOD
	switch {
	case events == s.enrolled:
		return nil
	case events == 0:
		op = unix.EPOLL_CTL_DEL
		p.members--
	case s.enrolled == 0:
		op = unix.EPOLL_CTL_ADD
		p.members++
	}
	s.enrolled = events
	return control(p.set, op, s.fd, events, s.peer)
}

func (p *epoller) arm() error {
	return errors.Join(p.setHot(nil), control(p.gateFD, unix.EPOLL_CTL_MOD, p.set, unix.EPOLLIN|unix.EPOLLONESHOT, 0))
}

func (p *epoller) close() error {
	err := p.gate.Close()
	<-p.watcher
	return errors.Join(err, unix.Close(p.set))
}

func (s *rawSocket) watch(input, room bool) error {
	s.wanted = 0
	if input {
		s.wanted |= unix.EPOLLIN
	}
	if room {
		s.wanted |= unix.EPOLLOUT
	}
	return s.poller.enrol(s)
}

// close leaves the set first: a child between fork and exec may hold the socket open.
func (s *rawSocket) close() error { return errors.Join(s.watch(false, false), unix.Close(s.fd)) }
