package model

// Violation is a misuse of the adapter. It is final: Ring, Arm and Poll return it.
type Violation string

func (v Violation) Error() string { return "mlx5 model: " + string(v) }

// The violations that show in memory.
const (
	ErrWrongHalf         Violation = "the register was written in the wrong half"
	ErrInterleaved       Violation = "the register holds the writes of more than one post"
	ErrPartialBlock      Violation = "a BlueFlame write left a block unfinished"
	ErrCopyDiffers       Violation = "the register and the send ring differ"
	ErrStaleRecord       Violation = "the doorbell record does not match the doorbell"
	ErrMalformed         Violation = "a work request is malformed"
	ErrNotConnected      Violation = "a request was posted before the queue pair was connected"
	ErrSendOverrun       Violation = "the send queue overran"
	ErrReceiveOverrun    Violation = "the receive queue overran"
	ErrCompletionOverrun Violation = "the completion queue overran"
	ErrBadArm            Violation = "the arming doorbell has the wrong queue, count or sequence number"
	ErrLifetime          Violation = "a region or queue pair was released twice or never"
)

// The violations that show only in the order of a CPU's accesses.
const (
	ErrRead      Violation = "the register was read"
	ErrUnordered Violation = "the register was not written in whole ascending words"
	ErrNoFence   Violation = "a fence is missing"
)
