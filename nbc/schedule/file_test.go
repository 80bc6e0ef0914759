package schedule_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

func golden(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

// Users keep such files, so the golden ones never change.
func TestGoldenFiles(t *testing.T) {
	for _, name := range []string{"allreduce", "empty", "every-step", "huge"} {
		job, err := schedule.Load(filepath.Join("testdata", name+".txt"))
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "saved")
		require.NoError(t, schedule.Save(path, job))
		saved, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, golden(t, name+".rsc"), saved, name)

		job, err = schedule.Load(path)
		require.NoError(t, err)
		require.Equal(t, string(golden(t, name+".txt")), schedule.Format(job))
	}
	require.Equal(t, golden(t, "every-step.rsc"), everyStep(t).Bytes())
	require.Equal(t, string(golden(t, "every-step.dump")), everyStep(t).Dump())
}

func TestOffsetsPast32Bits(t *testing.T) {
	s, err := schedule.Decode(golden(t, "huge.rsc"))
	require.NoError(t, err)
	require.Equal(t, at(0, 1<<32+1), s.First().Src())
	require.Equal(t, uint64(1<<40-1<<32), s.First().Len())
	require.Equal(t, uint64(schedule.MaxScratch), s.ScratchLen())
	require.Equal(t, uint64(schedule.MaxBufferLen), s.BufferLen(2))
}

func TestDamagedJobFiles(t *testing.T) {
	data := golden(t, "allreduce.rsc")
	read := func(parts ...[]byte) error {
		_, err := schedule.Read(bytes.NewReader(bytes.Join(parts, nil)))
		return err
	}
	for n := range data {
		require.ErrorIs(t, read(data[:n]), schedule.ErrTruncated, "%d bytes", n)
	}
	const header = 12
	job, err := schedule.Read(bytes.NewReader(data))
	require.NoError(t, err)
	first, last := job[0].Bytes(), job[len(job)-1].Bytes()
	allButLast := data[:len(data)-len(last)]
	require.ErrorContains(t, read(data[:header], first), "after 1 of its")
	require.ErrorIs(t, read(data, []byte("\n")), schedule.ErrCorrupt)
	require.ErrorIs(t, read(data, last), schedule.ErrCorrupt)
	require.ErrorIs(t, read(first, last), schedule.ErrCorrupt)
	require.ErrorIs(t, read(data[:4], []byte{99}, data[5:]), schedule.ErrCorrupt)
	require.ErrorIs(t, read(data[:200], []byte{0xff}, data[201:]), schedule.ErrCorrupt)
	require.ErrorIs(t, read(data[:header+4], []byte{2}, data[header+5:]), schedule.ErrVersion)
	require.ErrorIs(t, read(data[1:]), schedule.ErrNotSchedule)
	require.ErrorContains(t, read(allButLast, first), "rank 0 appears twice")
	require.ErrorContains(t, read(allButLast, golden(t, "empty.rsc")), "a file holds one job")
}

func TestLoadRefusesALongFileUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "long")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, schedule.MaxBytes+1))
	_, err := schedule.Load(path)
	require.ErrorIs(t, err, schedule.ErrLimit)
	require.ErrorContains(t, err, path)
}

func TestSaveRefusesWhatWouldNotLoad(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saved")
	require.Error(t, schedule.Save(path, nil))
	require.ErrorContains(t, schedule.Save(path, []*schedule.Schedule{everyStep(t), everyStep(t)}), "twice")
	require.NoFileExists(t, path)
}
