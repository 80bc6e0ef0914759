package coll

// LogGP is the parameters of a fabric in the LogGP model, and of the CPUs at its ends, in picoseconds. They are
// integers so that ranks on different CPUs round alike and select alike.
type LogGP struct {
	Latency  int64 // L: from a message's leaving to its arriving
	Overhead int64 // o: CPU time to send a message, and again to receive it
	Gap      int64 // g: least time between messages through a port
	PerByte  int64 // G: a port's time per byte
	Copy     int64 // CPU time per byte copied
	Reduce   int64 // CPU time per byte reduced
}

// LogGP returns the parameters that default selection assumes. They are round figures typical of one host, of TCP
// over 10 Gb/s Ethernet and of 100 Gb/s InfiniBand, and not measurements.
func (f Fabric) LogGP() LogGP { return fabricModels[f] }

const ns = 1000

var fabricModels = [...]LogGP{
	SharedMemory: {Latency: 150 * ns, Overhead: 30 * ns, Gap: 10 * ns, PerByte: 100, Copy: 50, Reduce: 50},
	Ethernet:     {Latency: 12000 * ns, Overhead: 3000 * ns, Gap: 500 * ns, PerByte: 800, Copy: 50, Reduce: 50},
	InfiniBand:   {Latency: 1000 * ns, Overhead: 100 * ns, Gap: 20 * ns, PerByte: 80, Copy: 50, Reduce: 50},
}

// A model is a call reduced to what its time depends on.
type model struct {
	LogGP
	question
}

// An estimator returns an algorithm's time in picoseconds, without compiling it.
type estimator func(model) int64

func newModel(q *question) model {
	m := model{q.fabric.LogGP(), *q}
	if !q.op.Reduces() {
		m.Reduce = 0
	}
	return m
}

// within returns the model of one host's ranks.
func (m model) within() model {
	shm := SharedMemory.LogGP()
	m.Latency, m.Overhead, m.Gap, m.PerByte = shm.Latency, shm.Overhead, shm.Gap, shm.PerByte
	m.p, m.hosts = m.perHost(), 1
	return m
}

// across returns the model of the hosts' leaders.
func (m model) across() model { m.p = m.hosts; return m }

func (m model) of(n int64) model { m.n = n; return m }

// share returns the model of one rank's part of the vector.
func (m model) share() model { return m.of(ceilDiv(m.n, m.p)) }

// moving returns the model of a phase that reduces nothing.
func (m model) moving() model { m.Reduce = 0; return m }

// segments returns how many segments of at most so many bytes there are, and the model of one.
func (m model) segments(bytes int64) (int64, model) {
	count := max(ceilDiv(m.n, max(bytes, 1)), 1)
	return count, m.of(ceilDiv(m.n, count))
}

func (m model) log() int64 { return int64(ceilLog2(int(m.p))) }

func (m model) powerOfTwo() bool { return m.p&(m.p-1) == 0 }

// hop is the time to deliver one message, and to reduce it if the operation reduces.
func (m model) hop() int64 { return m.Overhead + m.Latency + m.n*m.PerByte + m.intake() }

// intake is the receiver's CPU time for a message.
func (m model) intake() int64 { return m.Overhead + m.n*m.Reduce }

// spacing is the time between messages that follow each other. Those that are reduced each have a round of their
// own, so that nothing overlaps.
func (m model) spacing() int64 {
	if m.Reduce > 0 {
		return m.n*m.PerByte + m.intake()
	}
	return max(m.n*m.PerByte, m.Gap, m.Overhead)
}

// fan is the time of k messages from one rank, or to one.
func (m model) fan(k int64) int64 { return m.hop() + (k-1)*m.spacing() }

// exchange is the time of a round in which every rank sends k messages and receives k.
func (m model) exchange(k int64) int64 { return max(m.fan(k), k*(m.Overhead+m.intake())) }

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }
