package oracle

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc"
)

// A twin lays out one rank's arguments for a case. Its methods in
// collectives.go say what each operation does to them.
type twin[T comparable] struct {
	algebra[T]
	Case
	comm       *nbc.Comm
	call       *Call
	rank, size int
	layout     *rand.Rand // for choices that other ranks need not know
	dataSeed   uint64     // differs between a plan's starts, as the layout does not
	used       int        // of the call's buffers
	err        error      // from nbc.Make
}

func newTwin[T comparable](a algebra[T], c *nbc.Comm, call *Call, turn int) *twin[T] {
	return &twin[T]{
		algebra: a, Case: call.Case, comm: c, call: call, rank: c.Rank(), size: c.Size(),
		layout:   rand.New(rand.NewPCG(layoutStream.at(call.Case.Seed, c.Rank(), 0), 0)),
		dataSeed: dataStream.at(call.Case.Seed, turn, 0),
	}
}

func (t *twin[T]) inPlace() bool { return t.InPlace.has(t.rank) }

// listed reports whether the operation takes its blocks as a list, so that
// they need not be adjacent.
func (t *twin[T]) listed() bool { return t.Op.Varying() && t.Op != coll.ReduceScatterv }

func (t *twin[T]) strided() bool { return t.Op == coll.Alltoallw || t.Op == coll.NeighborAlltoallw }

// count returns the length of a block, given two indices that name it on all ranks.
func (t *twin[T]) count(i, j int) int {
	if !t.Op.Varying() {
		return t.Count
	}
	bits := countStream.at(t.Seed, i, j)
	return []int{t.Least, t.Count, t.Least + int(bits>>2%uint64(t.Count-t.Least+1))}[bits%3]
}

// data returns n elements of the input that a rank has in one of its blocks.
func (t *twin[T]) data(rank, block, n int) []T {
	values := make([]T, n)
	t.fill(values, dataStream.at(t.dataSeed, rank, block))
	return values
}

func (t *twin[T]) fill(values []T, seed uint64) {
	for i := range values {
		values[i] = t.value(mix(seed + uint64(i)))
	}
}

// reduced combines a block of the first few ranks, in rank order.
func (t *twin[T]) reduced(ranks, block, n int) []T {
	result, next := t.data(0, block, n), make([]T, n)
	for rank := 1; rank < ranks; rank++ {
		t.fill(next, dataStream.at(t.dataSeed, rank, block))
		for i := range result {
			result[i] = t.combine(result[i], next[i])
		}
	}
	if t.finish != nil {
		for i := range result {
			result[i] = t.finish(result[i], ranks)
		}
	}
	return result
}

// vector allocates an argument of one block.
func (t *twin[T]) vector(name string, count int) argument[T] {
	return t.argument(name, 1, func(int) int { return count }).only(0)
}

// argument allocates n blocks. Listed blocks may have gaps between them and
// lie in reverse order, and an empty argument may be nil.
func (t *twin[T]) argument(name string, n int, count func(block int) int) argument[T] {
	gap, order := 0, slices.All[[]span[T]]
	if t.listed() && t.layout.IntN(2) == 0 {
		gap, order = t.layout.IntN(3), slices.Backward[[]span[T]]
	}
	blocks, total := make([]span[T], n), 0
	for i := range blocks {
		blocks[i].shape = t.shape(count(i))
		total += blocks[i].extent() + gap
	}
	if total == 0 && t.layout.IntN(2) == 0 {
		return argument[T]{blocks: blocks}
	}
	b := t.nextBuffer(name, total)
	at := b.margin
	for i, block := range order(blocks) {
		end := at + block.extent()
		blocks[i].live, blocks[i].want = b.live[at:end], b.want[at:end]
		at = end + gap
	}
	return argument[T]{blocks, b.live[b.margin:at]}
}

func (t *twin[T]) shape(count int) shape {
	if !t.strided() || t.layout.IntN(4) == 0 {
		return dense(count)
	}
	run := 1 + t.layout.IntN([]int{1, 8, 300}[t.layout.IntN(3)])
	for count%run != 0 {
		run--
	}
	return shape{count, run, run + 1 + t.layout.IntN(2)}
}

// nextBuffer returns n elements of fresh noise between guards. A plan's later
// starts get the memory of its first.
func (t *twin[T]) nextBuffer(name string, n int) *buffer[T] {
	margin := 1 + t.layout.IntN(16)
	if t.used == len(t.call.buffers) {
		t.call.buffers = append(t.call.buffers, t.allocate(name, n, margin))
	}
	b := t.call.buffers[t.used].(*buffer[T])
	t.used++
	const period = 251 // noise may repeat, which is quicker
	t.fill(b.want[:min(period, len(b.want))], t.layout.Uint64()^t.dataSeed)
	for filled := period; filled < len(b.want); filled *= 2 {
		copy(b.want[filled:], b.want[:filled])
	}
	b.live = append(b.live[:0], b.want...)
	return b
}

func (t *twin[T]) allocate(name string, n, margin int) *buffer[T] {
	b := &buffer[T]{name: name, margin: margin, want: make([]T, n+2*margin)}
	if t.Made.has(t.rank) {
		var err error
		b.live, err = nbc.Make[T](t.comm, len(b.want))
		b.made, t.err = err == nil, cmp.Or(t.err, err)
	}
	return b
}

// ignored returns what a rank passes for an argument that only the root uses:
// nothing, or a buffer of the wrong length that must stay as it is.
func (t *twin[T]) ignored(name string) argument[T] {
	return t.argument(name, t.layout.IntN(2), func(int) int { return 5 })
}
