package engine

import (
	"math/bits"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// Buffer is the memory behind a slot. If Block is not zero, only the first Block
// bytes of every Stride belong to it, and offsets count those alone.
type Buffer struct {
	Bytes         []byte
	Block, Stride int
}

// Len returns the number of bytes that belong to b.
func (b *Buffer) Len() int {
	if b.Block == 0 {
		return len(b.Bytes)
	}
	return (len(b.Bytes)/b.Stride + 1) * b.Block // Bytes ends with the last block
}

// place is an offset in a buffer.
type place struct {
	buffer *Buffer
	offset int
}

func (p place) strided() bool { return p.buffer.Block != 0 }

// bytes returns n bytes, from skip on, of a place that is not strided.
func (p place) bytes(skip, n int) []byte { return p.buffer.Bytes[p.offset+skip:][:n] }

// read returns n bytes from skip on, packed into the bounce buffer if need be.
func (e *Engine) read(p place, skip, n int) []byte {
	if !p.strided() {
		return p.bytes(skip, n)
	}
	packed := e.bounceBuffer(n)
	p.walk(skip, packed, false)
	return packed
}

// write stores data from skip on.
func (p place) write(skip int, data []byte, uncached bool) {
	switch {
	case p.strided():
		p.walk(skip, data, true)
	case uncached:
		memory.CopyUncached(p.bytes(skip, len(data)), data)
	default:
		memory.Copy(p.bytes(skip, len(data)), data)
	}
}

// walk copies between packed bytes and the blocks of a strided place.
func (p place) walk(skip int, packed []byte, unpack bool) {
	b := p.buffer
	offset := p.offset + skip
	start, within := offset/b.Block*b.Stride, offset%b.Block
	for len(packed) > 0 {
		// A run is whole blocks, or a part of one.
		size, count := b.Block, len(packed)/b.Block
		if within > 0 || count == 0 {
			size, count = min(b.Block-within, len(packed)), 1
		}
		if spread := b.Bytes[start+within:]; unpack {
			memory.CopyBlocks(spread, packed, b.Stride, size, size, count)
		} else {
			memory.CopyBlocks(packed, spread, size, b.Stride, size, count)
		}
		packed, start, within = packed[size*count:], start+count*b.Stride, 0
	}
}

// copyBetween copies n bytes from skip on.
func (e *Engine) copyBetween(dst, src place, skip, n int, uncached bool) {
	block := src.buffer.Block
	switch {
	case block != 0 && !dst.strided():
		src.walk(skip, dst.bytes(skip, n), false)
	case block != 0 && block == dst.buffer.Block && (dst.offset+skip)%block == 0 && (src.offset+skip)%block == 0 && n%block == 0:
		memory.CopyBlocks(dst.fromBlock(skip), src.fromBlock(skip), dst.buffer.Stride, src.buffer.Stride, block, n/block)
	default:
		dst.write(skip, e.read(src, skip, n), uncached)
	}
}

// fromBlock returns the memory from the block that skip lies in.
func (p place) fromBlock(skip int) []byte {
	return p.buffer.Bytes[(p.offset+skip)/p.buffer.Block*p.buffer.Stride:]
}

func (e *Engine) bounceBuffer(n int) []byte {
	if len(e.bounce) < n {
		e.bounce = memory.Aligned(1 << bits.Len(uint(n-1)))
	}
	return e.bounce[:n]
}

// poolBytes bounds the unused scratch and staging memory that an engine keeps.
const poolBytes = 64 << 20

// bufferPool recycles aligned buffers by power-of-two size.
type bufferPool struct {
	free [bits.UintSize][][]byte
	held int
}

func sizeClass(n int) int { return bits.Len(uint(max(n, memory.CacheLine) - 1)) }

// get returns n bytes with arbitrary contents.
func (p *bufferPool) get(n int) []byte {
	if n > poolBytes {
		return memory.Aligned(n)
	}
	class := sizeClass(n)
	last := len(p.free[class]) - 1
	if last < 0 {
		return memory.Aligned(1 << class)[:n]
	}
	b := p.free[class][last]
	p.free[class][last] = nil
	p.free[class] = p.free[class][:last]
	p.held -= cap(b)
	return b[:n]
}

func (p *bufferPool) put(b []byte) {
	if cap(b) <= poolBytes-p.held {
		class := sizeClass(cap(b))
		p.free[class] = append(p.free[class], b)
		p.held += cap(b)
	}
}
