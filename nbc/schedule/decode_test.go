package schedule_test

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

func TestDecodeAtEveryAlignment(t *testing.T) {
	want := everyStep(t)
	for offset := 0; offset < 8; offset++ {
		data := append(make([]byte, offset, 1024), want.Bytes()...)[offset:]
		require.NoError(t, schedule.Validate(data))
		got, err := schedule.Decode(data)
		require.NoError(t, err)
		copy(data, make([]byte, len(data))) // the schedule has its own bytes
		require.Equal(t, want.Bytes(), got.Bytes())
	}
}

func TestEveryTruncationSaysSo(t *testing.T) {
	data := everyStep(t).Bytes()
	for n := range data {
		require.ErrorIs(t, schedule.Validate(data[:n]), schedule.ErrTruncated, "%d bytes", n)
	}
	require.ErrorIs(t, schedule.Validate(append(data, 0)), schedule.ErrCorrupt)
}

func TestEveryFlippedBitSaysSo(t *testing.T) {
	data := everyStep(t).Bytes()
	for bit := 0; bit < 8*len(data); bit++ {
		want := schedule.ErrCorrupt
		if bit < 32 {
			want = schedule.ErrNotSchedule
		} else if bit > 32 && bit < 48 {
			want = schedule.ErrVersion
		}
		data[bit/8] ^= 1 << (bit % 8)
		require.ErrorIs(t, schedule.Validate(data), want, "bit %d", bit)
		data[bit/8] ^= 1 << (bit % 8)
	}
}

// The offsets are worked out from docs/schedule-format.md, not from the code.
func TestDecoderLocatesEachBrokenRule(t *testing.T) {
	const (
		send       = 48 + len("every step")
		recv       = send + 29
		copyStep   = recv + 29
		reduce     = copyStep + 33 + 1
		recvReduce = reduce + 45
		lastSend   = recvReduce + 2*42 + 1
		end        = lastSend + 29 + 1
		table      = end + 1
		all        = "\xff\xff\xff\xff\xff\xff\xff\xff"
	)
	invalid, limit := schedule.ErrInvalid, schedule.ErrLimit
	for _, c := range []struct {
		at                  int
		patch               string
		kind                error
		round, step, offset int
		detail              string
	}{
		{6, "\x03", invalid, -1, -1, 6, "unknown flags"},
		{6, "\x00", invalid, -1, -1, 6, "reduction flag"},
		{8, "\x04", invalid, -1, -1, 8, "counts 4 rounds"},
		{20, "\x03", invalid, -1, -1, 20, "rank 3"},
		{24, all[:4], limit, -1, -1, 24, "4294967295 ranks"},
		{28, "\x00", invalid, 1, 0, reduce, "element size"},
		{36, all, limit, -1, -1, 36, "scratch"},
		{36, "\x0f", invalid, 0, 1, recv, "outside scratch"},
		{44, "\xff", invalid, -1, -1, 44, "no room"},
		{44, all[:4], limit, -1, -1, 44, "buffers"},
		{send, "\x00", invalid, 0, 0, send, "unknown step kind 0"},
		{send, "\x06", invalid, 0, 0, send, "empty round"},
		{recv, "\x07", invalid, 0, 1, recv, "end marker"},
		{send + 1, all, invalid, 0, 0, send, "outside b1"},
		{send + 9, "\x05", invalid, 0, 0, send, "b4 is not among"},
		{send + 13, all, invalid, 0, 0, send, "outside b1"},
		{send + 21, "\x01", invalid, 0, 0, send, "own peer"},
		{send + 21, all[:4], invalid, 0, 0, send, "not in a job"},
		{recv + 9, "\x02", invalid, 0, 1, recv, "b1 is not marked as written"},
		{copyStep + 1, "\x00", invalid, 0, 2, copyStep, "empty copy"},
		{copyStep + 21, "\x01\x00\x00\x00\x00", invalid, 0, 2, copyStep, "overlaps source"},
		{reduce + 37, "\x08", invalid, 1, 0, reduce, "partly overlaps"},
		{reduce + 37, "\x18", invalid, 1, 0, reduce, "outside b0"},
		{recvReduce + 33, "\x04", invalid, 1, 1, recvReduce, "not whole"},
		{recvReduce + 41, "\x02", invalid, 1, 1, recvReduce, "order"},
		{end, "\x01", invalid, 3, 0, end, "run into the buffer table"},
		{table, all, limit, -1, -1, table, "bytes in b0"},
		{table + 8, "\x02", invalid, -1, -1, table + 8, "unknown flags"},
	} {
		data := everyStep(t).Bytes()
		copy(data[c.at:], c.patch)
		binary.LittleEndian.PutUint32(data[len(data)-4:], crc32.ChecksumIEEE(data[:len(data)-4]))
		_, err := schedule.Decode(data)
		require.ErrorContains(t, err, c.detail)
		var e *schedule.Error
		require.True(t, errors.As(err, &e))
		require.Equal(t, []any{c.kind, c.round, c.step, c.offset}, []any{e.Kind, e.Round, e.Step, e.Offset}, c.detail)
	}
}
