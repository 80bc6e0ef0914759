//go:build !amd64 && !arm64

package mlx5

func push(record, register, ring *byte, count, offset, mask, blocks uint32) {
	pushGo(record, register, ring, count, offset, mask, blocks)
}

// Only the model runs here, and the atomic accesses beside these order it.
func writeBarrier() {}
func readBarrier()  {}
