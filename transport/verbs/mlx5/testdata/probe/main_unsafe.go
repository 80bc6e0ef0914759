// Probe posts sends of 0 to 4 blocks, for a debugger to step from begin to end.
package main

import (
	"runtime"
	"unsafe"

	"github.com/rondo-hpc/rondo/transport/verbs"
	"github.com/rondo-hpc/rondo/transport/verbs/mlx5"
)

var (
	register [64]uint64
	record   [1]uint64
)

//go:noinline
func begin() {}

//go:noinline
func end() {}

func init() { runtime.LockOSThread() }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	q := must(mlx5.NewQueuePair(mlx5.QueuePairMemory{
		Record:        (*[8]byte)(unsafe.Pointer(&record))[:],
		SendRing:      make([]byte, 8*mlx5.BlockSize), // the last send wraps
		ReceiveRing:   make([]byte, 16),
		ReceiveStride: 16,
		Register:      must(mlx5.NewRegister((*[512]byte)(unsafe.Pointer(&register))[:], 256, true)),
	}))
	payload := make([]byte, 256)
	for _, n := range []int{0, 44, 108, 172, 236} {
		q.Post(&verbs.Request{Op: verbs.Send, Inline: payload[:n]})
		begin()
		_ = q.Ring()
		end()
	}
}
