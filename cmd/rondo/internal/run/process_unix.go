//go:build unix

package run

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// signalRank reaches the rank's process group, as a rank may be a wrapper script.
func signalRank(p *os.Process, s syscall.Signal) {
	// A stranger may have been given the id of a rank that has exited.
	if session, err := unix.Getsid(p.Pid); err != nil || session == os.Getpid() {
		_ = syscall.Kill(-p.Pid, s)
	}
}

// reap reports the ranks' exits in order, and also buries adopted orphans.
func reap(ranks []*os.Process, exits chan<- exit) {
	rankOf := make(map[int]int, len(ranks))
	for rank, p := range ranks {
		rankOf[p.Pid] = rank
	}
	for len(rankOf) > 0 {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if rank, ok := rankOf[pid]; ok {
			delete(rankOf, pid)
			exits <- exit{rank, status}
		}
	}
}
