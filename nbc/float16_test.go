package nbc

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHalfEncodings(t *testing.T) {
	for value, bits := range map[float32]uint16{1: 0x3c00, -2: 0xc000, 65504: 0x7bff, 0x1p-24: 1} {
		assert.Equal(t, bits, NewFloat16(value).Bits())
		assert.Equal(t, value, Float16FromBits(bits).Float32())
	}
	for value, bits := range map[float32]uint16{1: 0x3f80, -2: 0xc000, 3.140625: 0x4049, 0x1p-133: 1} {
		assert.Equal(t, bits, NewBFloat16(value).Bits())
		assert.Equal(t, value, BFloat16FromBits(bits).Float32())
	}
	assert.Equal(t, "+Inf", NewFloat16(65520).String())
	assert.Equal(t, "3.140625", NewBFloat16(3.14159).String())
}
