package verbs

// Device is one rank's port on an RDMA adapter, with one protection domain and
// one completion queue. One goroutine at a time calls it and its queue pairs.
type Device interface {
	Port() Port

	// Register gives the device access to buf, which is not empty and may be Go
	// memory, and keeps it alive and in place until Region.Release. A writable
	// region accepts local and remote writes.
	Register(buf []byte, writable bool) (Region, error)

	// NewQueuePair returns a reliable queue pair that accepts receives.
	NewQueuePair() (QueuePair, error)

	// Poll fills c with the next completion, if there is one.
	Poll(c *Completion) (bool, error)

	// Arm asks for one call of Needs.Wake at the next completion of any kind.
	// The caller polls once more afterwards.
	Arm() error

	// Close follows the release of all regions and queue pairs.
	Close() error
}

// Needs is what the transport asks of a device that it opens.
type Needs struct {
	// Completions is the least size of the completion queue.
	Completions int
	// Sends and Receives bound each queue pair's unfinished requests, which have
	// at most one segment. The transport never exceeds them.
	Sends, Receives int
	// Inline is the longest inline payload that is of use. Less will do.
	Inline int
	// Wake answers Device.Arm, from any goroutine.
	Wake func()
}

// Port describes an open device.
type Port struct {
	// Address is what a peer's QueuePair.Connect needs to reach this port.
	Address []byte
	// Network describes what the port is attached to. Ports that differ in it
	// cannot reach each other.
	Network string
	// MaxMessage is the longest request in bytes.
	MaxMessage int
	// LockLimit is how many bytes this process may pin, or math.MaxUint64.
	LockLimit uint64
}

// Region is registered memory. Its bytes go by their virtual addresses.
type Region struct {
	LocalKey, RemoteKey uint32
	Release             func() error
}

// QueuePair is one end of a reliable connection.
type QueuePair interface {
	// Number is the 24-bit name by which the peer and completions know it.
	Number() uint32

	// MaxInline is the longest Request.Inline.
	MaxInline() int

	// Connect makes it ready to exchange messages with a queue pair on another
	// port. Packet sequence numbers start at zero.
	Connect(address []byte, number uint32) error

	// Post queues a request, keeping nothing of r, and returns the index that
	// its completion will carry. The device need not see it until Ring.
	Post(r *Request) (index uint16)

	// PostReceive queues a buffer for one incoming message or immediate.
	PostReceive(into ...Segment)

	// Ring hands the device the queued receives, then the queued requests, if
	// there are any. It reports any failure to post them.
	Ring() error

	// Halt moves it to the error state, in which unfinished requests and
	// receives complete as Flushed.
	Halt() error

	// Close destroys it. The device then touches none of its buffers.
	Close() error
}

// Op is what a request does. The values are those of enum ibv_wr_opcode.
type Op uint8

// The operations of a reliable connection. The transport never reads.
const (
	Write Op = iota
	WriteImm
	Send
	SendImm
	Read
)

// Flags modify a request. The values are those of enum ibv_send_flags.
type Flags uint8

// The transport uses only Signaled.
const (
	Fenced Flags = 1 << iota
	Signaled
	Solicited
)

// Segment is a range of registered memory.
type Segment struct {
	Addr   uint64
	Length uint32
	Key    uint32
}

// Request is a work request for a send queue.
type Request struct {
	Op    Op
	Flags Flags
	Imm   uint32 // in host order

	// The target of a write, or the source of a read.
	RemoteAddr uint64
	RemoteKey  uint32

	// The payload is in at most one of these.
	Inline   []byte
	Segments []Segment
}

// Completion reports a finished receive, or a finished request together with
// the unsignalled ones before it.
type Completion struct {
	QueuePair uint32
	Status    Status
	Vendor    uint8 // the maker's own code for a failure

	// Receive tells a receive from a request. Receives finish in order.
	Receive bool
	// Index is what Post returned for a request.
	Index uint16

	// The rest describes a successful receive.
	Op     Op     // Send, SendImm or WriteImm
	Imm    uint32 // in host order
	Length uint32
	// Scattered is the payload if the device delivered it here and not in the
	// posted buffer. It is valid until the next Poll.
	Scattered []byte
}
