package run

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func rankAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// adoptOrphans keeps even a daemonised grandchild among our descendants.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// killDescendants works a generation at a time: the children of those it kills
// become its own.
func killDescendants([]*os.Process) {
	for {
		if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); err != nil {
			return // No child is left.
		}
		killed := killWhere(func(parent, _ int) bool { return parent == os.Getpid() })
		if len(killed) == 0 {
			return
		}
		for _, pid := range killed {
			_, _ = syscall.Wait4(pid, nil, 0, nil)
		}
	}
}

// killSession cleans up after a keeper that was killed.
func killSession(id int) { killWhere(func(_, session int) bool { return session == id }) }

func killWhere(match func(parent, session int) bool) (killed []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		var state string
		var parent, group, session int
		if _, err := fmt.Sscan(string(afterName), &state, &parent, &group, &session); err != nil {
			continue
		}
		if match(parent, session) && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed = append(killed, pid)
		}
	}
	return killed
}
