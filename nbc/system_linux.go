package nbc

import (
	"os"

	"golang.org/x/sys/unix"
)

// placement names the running kernel, which containers share, and lists the CPUs
// that this process may use. Where either is hidden, it only waits less cleverly.
func placement() (machine string, cpus []int) {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed)
	for cpu, count := 0, allowed.Count(); len(cpus) < count; cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return string(boot), cpus
}

// yieldCPU lets another thread or process have this CPU.
func yieldCPU() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
