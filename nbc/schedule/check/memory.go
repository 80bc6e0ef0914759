package check

import (
	"slices"
	"sort"
)

// A piece is a range of a buffer that holds one value.
type piece struct {
	start, end uint64
	value
	writer int32 // the entry that wrote it last
}

func (p piece) len() uint64 { return p.end - p.start }

// cut returns the part of p from start to end.
func (p piece) cut(start, end uint64) piece {
	start, end = max(start, p.start), min(end, p.end)
	return piece{start, end, p.plus(start - p.start), p.writer}
}

// A memory is one buffer of one rank.
type memory struct {
	first   termID  // what it held before the run
	written []piece // in order, and disjoint
}

// untouched is the writer of a buffer's first contents.
const untouched = -1

// overlapping returns the bounds of the written pieces that meet start to end.
func (m *memory) overlapping(start, end uint64) (from, to int) {
	from = sort.Search(len(m.written), func(i int) bool { return m.written[i].end > start })
	for to = from; to < len(m.written) && m.written[to].start < end; {
		to++
	}
	return from, to
}

// pieces lists what lies from start to end, with no gaps, reusing list.
func (m *memory) pieces(list []piece, start, end uint64) []piece {
	list = list[:0]
	from, to := m.overlapping(start, end)
	for _, p := range m.written[from:to] {
		if p.start > start {
			list = append(list, piece{start, p.start, value{m.first, start}, untouched})
		}
		list = append(list, p.cut(start, end))
		start = p.end
	}
	if start < end {
		list = append(list, piece{start, end, value{m.first, start}, untouched})
	}
	return list
}

// write stores a gapless, non-empty list at start, on behalf of writer, and
// returns by how many pieces the memory grew. It changes list.
func (m *memory) write(start uint64, list []piece, writer int32) int {
	end := start
	for i, p := range list {
		list[i] = piece{end, end + p.len(), p.value, writer}
		end += p.len()
	}
	from, to := m.overlapping(start, end)
	if from < to {
		if last := m.written[to-1]; last.end > end {
			list = append(list, last.cut(end, last.end))
		}
		if first := &m.written[from]; first.start < start {
			first.end = start
			from++
		}
	}
	m.written = slices.Replace(m.written, from, to, list...)
	return len(list) - (to - from)
}

// coalesce joins, in place, the neighbours that hold one value between them.
// Equal contents then have equal lists, whichever steps wrote them.
func coalesce(list []piece) []piece {
	joined := list[:0]
	for _, p := range list {
		if n := len(joined) - 1; n >= 0 && joined[n].end == p.start && joined[n].plus(joined[n].len()) == p.value {
			joined[n].end = p.end
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}
