package schedule

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

// Save writes some or all of a job's schedules to one file, as their encodings
// end to end. It skips nil ones.
func Save(path string, job []*Schedule) error {
	var data []byte
	for _, s := range job {
		if s == nil {
			continue
		}
		if s.EncodedLen() > MaxBytes-len(data) {
			return fmt.Errorf("%s: %w", path, errFileTooLong())
		}
		data = append(data, s.Bytes()...)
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
	case startsLikeEncoding(data):
		return decodeJob(data)
	}
	return Parse(data)
}

func errFileTooLong() error {
	return errorAt(ErrLimit, MaxBytes, "a file has at most %d bytes", MaxBytes)
}

func decodeJob(data []byte) ([]*Schedule, error) {
	var job ranks
	for offset := 0; offset == 0 || offset < len(data); {
		next := firstEncoding(data[offset:])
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
