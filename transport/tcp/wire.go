package tcp

import (
	"encoding/binary"

	"github.com/rondo-hpc/rondo/transport"
)

// A connection carries records, little-endian and without padding:
//
//	kind uint32, length uint32, a, b, c uint64, then length bytes
const recordLen = 32

type kind uint32

const (
	// kindFrame has the frame's header in a, b and c.
	kindFrame kind = iota + 1
	// kindPiece has the next bytes of the destination that was advertised as a.
	// A placement travels in pieces, so that frames can pass between them.
	kindPiece
)

const (
	maxBody  = 256 << 10
	maxEager = 256 << 10
	maxPiece = 1 << 20
)

type record struct {
	kind   kind
	length uint32
	header transport.Header
}

func (r record) appendTo(buf []byte) []byte {
	buf = binary.LittleEndian.AppendUint32(buf, uint32(r.kind))
	buf = binary.LittleEndian.AppendUint32(buf, r.length)
	buf = binary.LittleEndian.AppendUint64(buf, r.header.A)
	buf = binary.LittleEndian.AppendUint64(buf, r.header.B)
	return binary.LittleEndian.AppendUint64(buf, r.header.C)
}

func readRecord(buf []byte) record {
	_ = buf[recordLen-1]
	return record{
		kind:   kind(binary.LittleEndian.Uint32(buf)),
		length: binary.LittleEndian.Uint32(buf[4:]),
		header: transport.Header{
			A: binary.LittleEndian.Uint64(buf[8:]),
			B: binary.LittleEndian.Uint64(buf[16:]),
			C: binary.LittleEndian.Uint64(buf[24:]),
		},
	}
}
