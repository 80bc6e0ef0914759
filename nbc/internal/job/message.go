package job

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	maxPart   = 256 << 20
	maxReport = 64 << 10
	headerLen = 9
)

var errMalformed = errors.New("sent a malformed message")

// kind says what a message means. In an exchange, every rank sends one part and
// the hub then replies to each with the same kind.
type kind uint8

const (
	kindJoin      kind = iota // exchange: the job's size; the reply has a salt and an address
	kindAllgather             // exchange
	kindGather                // exchange
	kindLeave                 // exchange
	kindOverdue               // to the hub: this rank will wait no longer for the job to form
	kindFail                  // either way: the report of the rank that failed
	kindLost                  // from the hub: what became of the rank that is lost
	numKinds
)

func (k kind) String() string {
	return [numKinds]string{"join", "allgather", "gather", "leave", "overdue", "fail", "lost"}[k]
}

// replyParts is the number of parts with which the hub answers an exchange.
func (k kind) replyParts(rank, size int) int {
	switch {
	case k == kindJoin:
		return 2
	case k == kindAllgather, k == kindGather && rank == 0:
		return size
	}
	return 0
}

// message travels as its kind (one byte), rank and number of parts, then each
// part's length and bytes. Numbers are little-endian and 32 bits wide.
type message struct {
	kind  kind
	rank  int
	parts [][]byte
}

func lost(rank int, format string, args ...any) message {
	text := fmt.Appendf(nil, format, args...)
	return message{kind: kindLost, rank: rank, parts: [][]byte{text[:min(len(text), maxReport)]}}
}

// missing names the ranks that have not arrived, as runs such as "2, 5-7".
func missing(size int, arrived func(rank int) bool) message {
	var runs []string
	lowest := size - 1
	for rank := 0; rank < size; rank++ {
		if arrived(rank) {
			continue
		}
		first, run := rank, strconv.Itoa(rank)
		for rank+1 < size && !arrived(rank+1) {
			rank++
		}
		if rank > first {
			run = fmt.Sprintf("%d-%d", first, rank)
		}
		lowest, runs = min(lowest, first), append(runs, run)
	}
	return lost(lowest, "did not join in time (missing from %d ranks: %s)", size, strings.Join(runs, ", "))
}

// failure returns the failure that m announces, or nil.
func (m message) failure() *Failure {
	switch m.kind {
	case kindFail:
		return &Failure{Rank: m.rank, Report: m.parts[0]}
	case kindLost:
		return &Failure{Rank: m.rank, Lost: errors.New(string(m.parts[0]))}
	default:
		return nil
	}
}

// write leaves any error for w.Flush to report.
func (m message) write(w *bufio.Writer) {
	head := append(w.AvailableBuffer(), byte(m.kind))
	head = binary.LittleEndian.AppendUint32(head, uint32(m.rank))
	_, _ = w.Write(binary.LittleEndian.AppendUint32(head, uint32(len(m.parts))))
	for _, part := range m.parts {
		_, _ = w.Write(binary.LittleEndian.AppendUint32(w.AvailableBuffer(), uint32(len(part))))
		_, _ = w.Write(part)
	}
}

// readMessage reads and checks one message of a job of size ranks.
func readMessage(r io.Reader, size int) (message, error) {
	var head [headerLen]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return message{}, err
	}
	k, rank, count := kind(head[0]), binary.LittleEndian.Uint32(head[1:]), binary.LittleEndian.Uint32(head[5:])
	isFailure := k == kindFail || k == kindLost
	if k >= numKinds || rank >= uint32(size) || count > uint32(max(size, 2)) || isFailure && count != 1 {
		return message{}, fmt.Errorf("%w: kind %d, rank %d, %d parts", errMalformed, head[0], rank, count)
	}
	limit := uint32(maxReport)
	if k == kindAllgather || k == kindGather {
		limit = maxPart
	}
	m := message{kind: k, rank: int(rank)}
	for range count {
		if _, err := io.ReadFull(r, head[:4]); err != nil {
			return message{}, err
		}
		n := binary.LittleEndian.Uint32(head[:])
		if n > limit {
			return message{}, fmt.Errorf("%w: %v of %d bytes", errMalformed, k, n)
		}
		part, err := readPart(r, int(n))
		if err != nil {
			return message{}, err
		}
		m.parts = append(m.parts, part)
	}
	return m, nil
}

// readPart allocates as bytes arrive, not on the strength of a length.
func readPart(r io.Reader, n int) ([]byte, error) {
	var part []byte
	for len(part) < n {
		have := len(part)
		more := min(n-have, max(have, maxReport))
		part = slices.Grow(part, more)[:have+more]
		if _, err := io.ReadFull(r, part[have:]); err != nil {
			return nil, err
		}
	}
	return part, nil
}
