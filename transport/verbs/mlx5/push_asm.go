//go:build amd64 || arm64

package mlx5

// push stores count in a doorbell record, and then, between two fences, copies
// blocks from ring+offset to the register in whole ascending words. The source
// wraps by mask. With no blocks it copies one word, which is a plain doorbell.
//
// It is one routine because assembly is not preempted: a goroutine that changed
// CPU halfway would leave half a block in another write-combining buffer.
//
//go:noescape
func push(record, register, ring *byte, count, offset, mask, blocks uint32)

// writeBarrier orders earlier stores before later ones, as a device sees them.
func writeBarrier()

// readBarrier orders earlier loads of what a device wrote before later ones.
func readBarrier()
