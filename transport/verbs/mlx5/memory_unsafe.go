package mlx5

import (
	"encoding/binary"
	"sync/atomic"
	"unsafe"

	"github.com/rondo-hpc/rondo/internal/memory"
)

func aligned(b []byte) bool { return memory.Address(b)%8 == 0 }

// bigEndian converts between a value and the word that holds it big-endian.
func bigEndian(v uint32) uint32 {
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], v)
	return binary.NativeEndian.Uint32(b[:])
}

// LoadWord atomically reads a big-endian word of host memory that a device shares.
func LoadWord(b []byte) uint32 {
	return bigEndian(atomic.LoadUint32((*uint32)(unsafe.Pointer((*[4]byte)(b)))))
}

// StoreWord atomically writes such a word.
func StoreWord(b []byte, v uint32) {
	atomic.StoreUint32((*uint32)(unsafe.Pointer((*[4]byte)(b))), bigEndian(v))
}

// pushGo is the plain twin of push. Atomic stores keep its words whole and in
// order, but Go has no fence for a bus, so it is fit only for a model device.
func pushGo(record, register, ring *byte, count, offset, mask, blocks uint32) {
	StoreWord(unsafe.Slice(record, 4), count)
	for i := range max(blocks*BlockSize/8, 1) {
		word := *(*uint64)(unsafe.Add(unsafe.Pointer(ring), offset))
		atomic.StoreUint64((*uint64)(unsafe.Add(unsafe.Pointer(register), 8*i)), word)
		offset = (offset + 8) & mask
	}
}
