//go:build !gccgo

package schedule

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBuilderStepLimit(t *testing.T) {
	var b Builder
	b.Reset(Header{Size: 2})
	b.steps = MaxSteps - 1 // to spare a gigabyte
	b.Send(1, 0, Operand{}, 0)
	require.False(t, b.Failed())
	b.Send(1, 0, Operand{}, 0)
	require.True(t, b.Failed())
	_, err := b.Build()
	require.ErrorIs(t, err, ErrLimit)
}

func TestDecoderStepLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("the longest schedule has 464 MiB")
	}
	var b Builder
	b.Reset(Header{Size: 2})
	b.Send(1, 0, Operand{}, 0)
	one, err := b.Build()
	require.NoError(t, err)

	// Repeat the step, and mend the length and the checksum.
	short := one.Bytes()
	data := append(make([]byte, 0, len(short)+MaxSteps*SendLen), short[:headerLen]...)
	for i := 0; i < MaxSteps; i++ {
		data = append(data, short[headerLen:headerLen+SendLen]...)
	}
	data = append(data, short[headerLen:]...)
	binary.LittleEndian.PutUint64(data[lengthAt:], uint64(len(data)))
	binary.LittleEndian.PutUint32(data[len(data)-4:], checksum(data[:len(data)-4]))
	err = Validate(data)
	require.ErrorIs(t, err, ErrLimit)
	require.ErrorContains(t, err, "step 16777216,")
}
