package mlx5

import (
	"fmt"
	"sync"
)

// Register is a write-only doorbell register with two halves that are used in
// turn. All queue pairs with the same bf.reg address must share one Register.
type Register struct {
	mem   []byte
	half  uint32 // bytes in each half
	units uint32 // the longest request that goes by BlueFlame

	dedicated bool
	mu        sync.Mutex // interleaved writers corrupt packets
	toggle    uint32     // offset of the next half
}

// NewRegister takes the memory at bf.reg, and bf.size as half. The memory is
// both halves, or 8 bytes if half is zero. Requests go by plain doorbell if half
// is zero or blueFlame is false.
func NewRegister(mem []byte, half int, blueFlame bool) (*Register, error) {
	if half < 0 || half%BlockSize != 0 || len(mem) < max(2*half, 8) || !aligned(mem) {
		return nil, fmt.Errorf("mlx5: %d bytes are not an aligned register with halves of %d", len(mem), half)
	}
	r := &Register{mem: mem, half: uint32(half)}
	if blueFlame {
		r.units = r.half / unit
	}
	return r, nil
}

// Dedicate drops the lock, as libmlx5 does in a thread domain. The caller
// promises that one goroutine at a time rings all the register's queue pairs.
func (r *Register) Dedicate() { r.dedicated = true }

// BlueFlame reports whether small requests are pushed through the register.
func (r *Register) BlueFlame() bool { return r.units > 0 }
