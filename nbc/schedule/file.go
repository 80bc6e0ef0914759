package schedule

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

// A file of several schedules starts with their number, so that it cannot be
// cut between two of them unnoticed.
const (
	jobMagic = "\x89RSJ"

	jobCountAt   = 4 // uint32
	jobSumAt     = 8 // uint32: the checksum of the bytes before it
	jobHeaderLen = 12
)

// Save writes some or all of a job's schedules to one file. It skips nil ones.
// The file of a single schedule is just its Bytes.
func Save(path string, job []*Schedule) error {
	data := append([]byte(jobMagic), make([]byte, jobHeaderLen-len(jobMagic))...)
	var count uint32
	for _, s := range job {
		if s == nil {
			continue
		}
		if s.EncodedLen() > MaxBytes-len(data) {
			return fmt.Errorf("%s: %w", path, errFileTooLong())
		}
		data = append(data, s.Bytes()...)
		count++
	}
	binary.LittleEndian.PutUint32(data[jobCountAt:], count)
	binary.LittleEndian.PutUint32(data[jobSumAt:], checksum(data[:jobSumAt]))
	if count < 2 {
		data = data[jobHeaderLen:]
	}
	if _, err := decodeJob(data); err != nil {
		return fmt.Errorf("%s would not load: %w", path, err)
	}
	return os.WriteFile(path, data, 0o666)
}

// Load reads a file that Save wrote, or one in the text form. It returns an
// element for each rank of the job, which is nil if the file lacks that rank.
func Load(path string) ([]*Schedule, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > MaxBytes {
		return nil, fmt.Errorf("%s: %w", path, errFileTooLong())
	}
	job, err := Read(f)
	if errors.As(err, new(*Error)) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return job, err
}

// Read is Load for a stream.
func Read(r io.Reader) ([]*Schedule, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > MaxBytes:
		return nil, errFileTooLong()
	case len(data) == 0:
		return nil, errorAt(ErrTruncated, 0, "the file is empty")
	case startsLikeEncoding(data) || bytes.HasPrefix(data, []byte(jobMagic)):
		return decodeJob(data)
	}
	return Parse(data)
}

func errFileTooLong() error {
	return errorAt(ErrLimit, MaxBytes, "a file has at most %d bytes", MaxBytes)
}

func decodeJob(data []byte) ([]*Schedule, error) {
	count, offset, err := readJobHeader(data)
	if err != nil {
		return nil, err
	}
	var job ranks
	for i := uint32(0); i < count; i++ {
		next := data[offset:]
		if len(next) == 0 && offset > 0 {
			return nil, errorAt(ErrTruncated, offset, "it ends here, after %d of its %d schedules", i, count)
		}
		if i+1 < count {
			next = firstEncoding(next)
		}
		s, err := decode(next)
		if err == nil {
			err = job.add(s)
		}
		if err != nil {
			err.Offset += offset
			return nil, err
		}
		offset += len(next)
	}
	return job.all, nil
}

// readJobHeader returns how many schedules a file holds, and where they start.
func readJobHeader(data []byte) (count uint32, offset int, err *Error) {
	switch {
	case !bytes.HasPrefix(data, []byte(jobMagic)):
		return 1, 0, nil
	case len(data) < jobHeaderLen:
		return 0, 0, errorAt(ErrTruncated, len(data), "it ends here, inside the file's header")
	}
	count = binary.LittleEndian.Uint32(data[jobCountAt:])
	if count == 0 || binary.LittleEndian.Uint32(data[jobSumAt:]) != checksum(data[:jobSumAt]) {
		return 0, 0, errorAt(ErrCorrupt, jobCountAt, "the number of schedules is damaged")
	}
	return count, jobHeaderLen, nil
}

// firstEncoding cuts data where a second encoding starts, if one does.
func firstEncoding(data []byte) []byte {
	if len(data) >= minLen {
		if n := statedLen(data); n >= minLen && n < uint64(len(data)) && bytes.HasPrefix(data[n:], []byte(magic[:1])) {
			return data[:n]
		}
	}
	return data
}

// ranks collects the schedules of one file.
type ranks struct {
	all  []*Schedule
	name string
}

// admit checks that a schedule with this header would belong with the others.
func (r *ranks) admit(h Header) *Error {
	if r.all == nil {
		r.all, r.name = make([]*Schedule, h.Size), h.Name
	}
	switch {
	case h.Name != r.name || h.Size != len(r.all):
		return errorAt(ErrInvalid, 0, "%q for %d ranks follows %q for %d; a file holds one job", h.Name, h.Size, r.name, len(r.all))
	case r.all[h.Rank] != nil:
		return errorAt(ErrInvalid, rankAt, "rank %d appears twice", h.Rank)
	}
	return nil
}

func (r *ranks) add(s *Schedule) *Error {
	err := r.admit(s.header)
	if err == nil {
		r.all[s.header.Rank] = s
	}
	return err
}
