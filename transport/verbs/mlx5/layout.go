// Package mlx5 is the data path of Mellanox and NVIDIA ConnectX adapters, in Go.
// It writes work requests, rings doorbells and reads completion entries in the
// memory that mlx5dv_init_obj reports. Once a queue is here, libmlx5 must not
// post to it, poll it or arm it.
//
// Device memory is only ever written. Indices and the BlueFlame toggle live in
// host shadows. Every field of the formats is big-endian.
package mlx5

import "github.com/rondo-hpc/rondo/transport/verbs"

const (
	// BlockSize is the size of a basic block. A work request starts on one.
	BlockSize = 64

	unit  = 16 // a work request is made of segments of this size
	entry = 64 // a completion entry; a 128-byte slot holds it in its second half

	inlineFlag    = 1 << 31 // in the length of an inline segment
	terminatorKey = 0x100   // ends a receive's list of segments

	consumerMask = 1<<24 - 1
	armDoorbell  = 0x20 // offset in a completion queue's UAR page
)

// opcodes maps a verbs.Op to byte 3 of the control segment.
var opcodes = [...]uint32{verbs.Write: 0x08, verbs.WriteImm: 0x09, verbs.Send: 0x0a, verbs.SendImm: 0x0b, verbs.Read: 0x10}

// controlFlags maps verbs.Flags to byte 11 of the control segment.
var controlFlags = [8]uint8{
	verbs.Fenced:                                    0x80,
	verbs.Signaled:                                  0x08,
	verbs.Solicited:                                 0x02,
	verbs.Fenced | verbs.Signaled:                   0x88,
	verbs.Fenced | verbs.Solicited:                  0x82,
	verbs.Signaled | verbs.Solicited:                0x0a,
	verbs.Fenced | verbs.Signaled | verbs.Solicited: 0x8a,
}

// The high four bits of a completion entry's last byte.
const (
	entrySent           = 0
	entryWriteImm       = 1
	entrySend           = 2
	entrySendImm        = 3
	entryRequesterError = 13
	entryResponderError = 14
	entryInvalid        = 15
)

// The low four bits.
const (
	ownerBit  = 0x01
	scatter32 = 0x04
	scatter64 = 0x08
)

// Syndromes maps byte 55 of an error entry to its meaning.
var Syndromes = map[byte]verbs.Status{
	0x01: verbs.LocalLength,
	0x02: verbs.LocalOperation,
	0x04: verbs.LocalProtection,
	0x05: verbs.Flushed,
	0x06: verbs.WindowBind,
	0x10: verbs.BadResponse,
	0x11: verbs.LocalAccess,
	0x12: verbs.RemoteInvalidRequest,
	0x13: verbs.RemoteAccess,
	0x14: verbs.RemoteOperation,
	0x15: verbs.RetriesExhausted,
	0x16: verbs.ReceiverNotReady,
	0x22: verbs.RemoteAbort,
}

// isRing reports whether mem is a power-of-two count of slots of the given size.
func isRing(mem []byte, slot int) bool {
	return powerOfTwo(len(mem)) && powerOfTwo(slot) && slot <= len(mem) && aligned(mem)
}

func powerOfTwo(n int) bool { return n > 0 && n&(n-1) == 0 }
