// Canary has the bug that killed Open MPI's libnbc on SPARC: it loads an 8-byte
// field of a packed schedule through a pointer. On a CPU that insists on
// alignment it must die of SIGBUS, after reading the field properly.
package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"unsafe"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

const lengthAt = 12

// field is a variable so that no compiler can see that it is misaligned.
var field *uint64

func main() {
	var b schedule.Builder
	b.Reset(schedule.Header{Name: "canary", Size: 1})
	s, err := b.Build()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	words := make([]uint64, s.EncodedLen())
	aligned := unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), s.EncodedLen())
	copy(aligned, s.Bytes())

	field = (*uint64)(unsafe.Pointer(&aligned[lengthAt]))
	fmt.Println("accessor read", binary.LittleEndian.Uint64(aligned[lengthAt:]))
	fmt.Println("cast read", *field)
}
