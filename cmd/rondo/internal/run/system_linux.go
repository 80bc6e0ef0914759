package run

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// allowedCPUs lists the CPUs that this process may use, with the threads of a
// core and the cores of a socket side by side.
func allowedCPUs() ([]int, error) {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil, fmt.Errorf("reading the allowed CPUs (try --bind none): %w", err)
	}
	var cpus []int
	socket, core := map[int]int{}, map[int]int{}
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
			socket[cpu], core[cpu] = topology(cpu, "physical_package_id"), topology(cpu, "core_id")
		}
	}
	slices.SortStableFunc(cpus, func(a, b int) int { return cmp.Or(socket[a]-socket[b], core[a]-core[b]) })
	return cpus, nil
}

// topology returns 0 for what the system does not say.
func topology(cpu int, name string) int {
	text, _ := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/%s", cpu, name))
	n, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return n
}

// calmThreads keeps the Go runtime's own threads from taking a bound rank's CPU, in the
// processes that the calling thread starts. The runtime's monitor wakes every 20 µs for
// a while after each idle spell, which would cost a rank up to half of its speed.
//
// Under SCHED_BATCH a thread that wakes does not preempt one that runs. Ranks that
// share CPUs yield all the time, so their timers get a millisecond of slack as well.
// Where either is refused, ranks are only slower. undo restores the calling thread.
func calmThreads(crowded bool) (undo func()) {
	before, err := unix.SchedGetAttr(0, 0)
	normal := err == nil && before.Policy == unix.SCHED_NORMAL // any other is the user's choice
	setPolicy := func(policy uint32) {
		if normal {
			_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: policy, Nice: before.Nice, Flags: before.Flags}, 0)
		}
	}
	setSlack := func(slack time.Duration) {
		if crowded {
			_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
		}
	}
	setPolicy(unix.SCHED_BATCH)
	setSlack(time.Millisecond)
	return func() {
		setPolicy(unix.SCHED_NORMAL)
		setSlack(0) // what the thread began with
	}
}

// bindThread confines the calling thread, and the processes that it then starts.
func bindThread(cpus []int) error {
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return unix.SchedSetaffinity(0, &set)
}

// listenLocally uses an abstract socket, which no other host reaches and which
// leaves no file.
func listenLocally() (net.Listener, error) { return net.Listen("unix", "@rondo-"+rand.Text()) }
