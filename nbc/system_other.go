//go:build !linux

package nbc

import (
	"os"
	"runtime"
)

// placement names this machine and lists the CPUs that this process may use.
func placement() (machine string, cpus []int) {
	machine, _ = os.Hostname() // without a name, it only waits less cleverly
	return machine, firstCPUs(runtime.NumCPU())
}

// yieldCPU does what is possible here to let something else run.
func yieldCPU() { runtime.Gosched() }
