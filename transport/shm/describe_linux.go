package shm

import (
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

func describeProcesses() string {
	var t processes
	err := t.createFiles(1)
	for _, fd := range t.fds {
		unix.Close(fd)
	}
	if err != nil {
		return "unavailable: " + err.Error()
	}
	return "available, with one copy of Make buffers\nlong ordinary slices: " + describeReading()
}

func describeReading() string {
	var own lending
	self := processLink{proof: own.init()}
	defer runtime.KeepAlive(own.proof)
	if !self.proves() {
		return "two copies, since process_vm_readv is denied here"
	}
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope") // absent without Yama
	switch scope := strings.TrimSpace(string(scope)); scope {
	case "", "0":
		return "one copy, by process_vm_readv"
	case "1":
		return "one copy under rondo run and two under other launchers, since Yama's ptrace_scope is 1"
	default:
		return "two copies, since Yama's ptrace_scope is " + scope
	}
}
