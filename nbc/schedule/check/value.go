package check

import "math"

// A value is what a range of memory holds: a term, from some offset on. The
// offset counts in the buffer of the term's leftmost input, so the value one
// byte further on is the same term at the next offset.
type value struct {
	term   termID
	offset uint64
}

func (v value) plus(n uint64) value { return value{v.term, v.offset + n} }

// Equal terms have equal ids, so comparing two expression trees is one comparison.
type termID int32

// unwritten is the term of memory that holds nothing yet.
const unwritten termID = 0

// A term is the first contents of a buffer, or left op right.
type term struct {
	left, right  termID // unwritten for a buffer
	shift        uint64 // right's offset less left's, modulo 2⁶⁴
	rank, buffer int32
}

// terms interns the terms of one job.
type terms struct {
	all    []term
	inputs []int32 // how many each term combines, up to MaxInt32
	ids    map[term]termID
}

func newTerms() *terms {
	return &terms{all: make([]term, 1), inputs: make([]int32, 1), ids: map[term]termID{}}
}

func (ts *terms) intern(t term, inputs int64) termID {
	id, known := ts.ids[t]
	if !known {
		id = termID(len(ts.all))
		ts.ids[t] = id
		ts.all = append(ts.all, t)
		ts.inputs = append(ts.inputs, int32(min(inputs, math.MaxInt32)))
	}
	return id
}

func (ts *terms) buffer(rank, buffer int) termID {
	return ts.intern(term{rank: int32(rank), buffer: int32(buffer)}, 1)
}

func (ts *terms) combine(left, right value) value {
	t := term{left: left.term, right: right.term, shift: right.offset - left.offset}
	return value{ts.intern(t, int64(ts.inputs[left.term])+int64(ts.inputs[right.term])), left.offset}
}

// count returns how many inputs v combines.
func (ts *terms) count(v value) int { return int(ts.inputs[v.term]) }

// flatten lists up to limit of v's inputs from left to right, reusing list.
func (ts *terms) flatten(list []Input, v value, limit int) []Input {
	list = list[:0]
	for stack := append(make([]value, 0, 32), v); len(stack) > 0 && len(list) < limit; {
		v, stack = stack[len(stack)-1], stack[:len(stack)-1]
		if t := ts.all[v.term]; t.left != unwritten {
			stack = append(stack, value{t.right, v.offset + t.shift}, value{t.left, v.offset})
		} else if v.term != unwritten {
			list = append(list, Input{int(t.rank), int(t.buffer), v.offset})
		}
	}
	return list
}
