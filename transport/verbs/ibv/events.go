//go:build linux && (amd64 || arm64)

package ibv

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// events reads a completion channel. It waits in Go's poller, so a sleeping rank
// holds no thread.
type events struct {
	file    *os.File
	channel *cChannel
	cq      uintptr
	count   uint32
	failure atomic.Pointer[error]
	closing atomic.Bool
	running sync.WaitGroup
}

// watch calls notified and then wake for each event, until close.
func watch(channel *cChannel, cq uintptr, notified, wake func()) (*events, error) {
	// The library closes its own descriptor, so the poller gets a twin.
	fd, err := unix.FcntlInt(uintptr(channel.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("watching the completion channel: %w", err)
	}
	err = unix.SetNonblock(fd, true)
	e := &events{file: os.NewFile(uintptr(fd), "completion channel"), channel: channel, cq: cq}
	if err != nil {
		return nil, errors.Join(err, e.file.Close())
	}
	e.running.Go(func() {
		err := e.read(notified, wake)
		if e.closing.Load() {
			return
		}
		err = fmt.Errorf("reading the completion channel: %w", err)
		e.failure.Store(&err)
		wake()
	})
	return e, nil
}

// read returns when the channel fails or is closed.
func (e *events) read(notified, wake func()) error {
	conn, err := e.file.SyscallConn()
	if err != nil {
		return err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	var source [2]uintptr // which queue, of which there is only one
	pinner.Pin(&source)
	next := newCall(lib.nextEvent, address(e.channel), address(&source[0]), address(&source[1]))

	var failure error
	err = conn.Read(func(uintptr) (stop bool) {
		for {
			if _, failure = create(func() bool { return next.run() == 0 }); failure != nil {
				return !errors.Is(failure, unix.EAGAIN)
			}
			e.count++
			notified()
			wake()
		}
	})
	return cmp.Or(err, failure)
}

func (e *events) close() error {
	e.closing.Store(true)
	err := e.file.Close()
	e.running.Wait()
	lib.ackEvents(e.cq, e.count) // or destroying the queue would wait for ever
	return err
}
