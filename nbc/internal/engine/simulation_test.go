package engine

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/internal/seeded"
	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/transport"
)

// simulation is a whole job on one goroutine. Its seed decides who acts next.
type simulation struct {
	t       testing.TB
	random  *rand.Rand
	engines []*Engine
	groups  [][2]*Group // by rank
	scripts [][]func()  // what each rank has yet to start, in order
	awaited []*Plan     // by rank; its script pauses while this runs
	checks  []func()
	turns   int
}

func simulate(t testing.TB, seed uint64, ranks int) *simulation {
	s := &simulation{t: t, random: rand.New(rand.NewPCG(seed, 1)), scripts: make([][]func(), ranks), awaited: make([]*Plan, ranks)}
	network := seeded.New(seed, ranks)
	for rank := range ranks {
		end := network.End(rank)
		routes := make([]Route, ranks)
		for peer := range routes {
			routes[peer].Link, _ = end.Link(peer)
		}
		e, groups := newEngine(rank, routes, end)
		s.engines, s.groups = append(s.engines, e), append(s.groups, groups)
	}
	return s
}

func newEngine(rank int, routes []Route, transports ...transport.Transport) (e *Engine, groups [2]*Group) {
	e = New(Config{
		Rank: rank, Routes: routes, Transports: transports,
		Elements: func(_ uint32, length int) string { return fmt.Sprint(length, " bytes") },
		Dropped:  func(f *Fault) error { return f.Err },
	})
	for id := range groups {
		members := make([]Member, len(routes))
		for peer := range members {
			members[peer] = Member{peer, uint32(id)}
		}
		groups[id] = e.NewGroup()
		e.Admit(groups[id], uint64(id), members)
	}
	return e, groups
}

// triple is an element that frames split, and that traps if it is misaligned.
type triple [3]uint64

const tripleSize = 24

// compose is associative and does not commute.
func compose(a, b triple) triple { return triple{a[0] * b[0], a[1]*b[0] + b[1], a[2] + b[2]} }

func triples(b []byte) []triple { return memory.Elements[triple](b, len(b)/tripleSize) }

var composer = Reducer{Size: tripleSize, Align: 8, Combine: func(dst, a, b []byte) {
	for _, operand := range [][]byte{dst, a, b} {
		if memory.Address(operand)%8 != 0 || len(operand)%tripleSize != 0 {
			panic("an operand is misaligned or split")
		}
	}
	for i := range triples(dst) {
		triples(dst)[i] = compose(triples(a)[i], triples(b)[i])
	}
}}

func vector(n int) []triple { return triples(memory.Aligned(n * tripleSize)) }

func (s *simulation) data(n int) []triple {
	values := vector(n)
	for i := range values {
		values[i] = triple{s.random.Uint64() | 1, s.random.Uint64(), s.random.Uint64()}
	}
	return values
}

func compile(t testing.TB, a *coll.Algorithm, shape coll.Shape) *Program {
	var b schedule.Builder
	a.Compile(&b, &shape)
	built, err := b.Build()
	require.NoError(t, err)
	text := fmt.Sprint(a, shape.Count, shape.Root)
	program := &Program{Description: &Description{Text: text, Signature: crc32.ChecksumIEEE([]byte(text))}, Reducer: composer}
	program.Load(built)
	return program
}

func operation(e *Engine, buffers ...[]triple) *Operation {
	op := e.NewOperation()
	for _, b := range buffers {
		op.Add(memory.Bytes(b), 0, 0)
	}
	return op
}

// call is a collective, with a program and buffers for each rank.
type call struct {
	shape    coll.Shape
	programs []*Program
	dst, src [][]triple
}

func (s *simulation) randomCall(count int) *call {
	ranks := len(s.engines)
	kind := []coll.Op{coll.Bcast, coll.Alltoall, coll.Allreduce, coll.Scan}[s.random.IntN(4)]
	shape := coll.Shape{Op: kind, Size: ranks, Root: s.random.IntN(ranks), Elem: tripleSize, Count: uint64(count)}
	algorithms := slices.DeleteFunc(slices.Clone(coll.Algorithms(kind)), func(a *coll.Algorithm) bool { return !a.Supports(&shape) })
	return s.newCall(algorithms[s.random.IntN(len(algorithms))], shape)
}

func (s *simulation) newCall(a *coll.Algorithm, shape coll.Shape) *call {
	c, length := &call{shape: shape}, int(shape.Count)
	if shape.Op == coll.Alltoall {
		length *= shape.Size
	}
	for shape.Rank = range shape.Size {
		c.programs, c.dst, c.src = append(c.programs, compile(s.t, a, shape)), append(c.dst, vector(length)), append(c.src, vector(length))
	}
	return c
}

// inputs makes new data for a run of c. A rank's fill puts it in the buffers, and its
// check looks at the result.
func (s *simulation) inputs(c *call) (fill, check func(rank int)) {
	data := make([][]triple, len(c.src))
	for rank := range data {
		data[rank] = s.data(len(c.src[rank]))
	}
	fill = func(rank int) {
		copy(c.src[rank], data[rank])
		copy(c.dst[rank], data[rank])
	}
	check = func(rank int) {
		want := naive(c.shape.Op, data, rank, c.shape.Root)
		require.True(s.t, slices.Equal(want, c.dst[rank]), "%s on rank %d", c.programs[rank].Text, rank)
	}
	return fill, check
}

// collective adds a random one to every rank's script.
func (s *simulation) collective(group, count int) {
	c := s.randomCall(count)
	fill, check := s.inputs(c)
	for rank, e := range s.engines {
		fill(rank)
		s.scripts[rank] = append(s.scripts[rank], func() {
			e.Start(operation(e, c.dst[rank], c.src[rank]), s.groups[rank][group], c.programs[rank])
		})
		s.checks = append(s.checks, func() { check(rank) })
	}
}

// plan records calls on every rank. Each use of what it returns adds a run, with new data,
// to the scripts.
func (s *simulation) plan(group int, calls ...*call) (again func()) {
	plans := make([]Plan, len(s.engines))
	for rank, e := range s.engines {
		for _, c := range calls {
			e.Record(&plans[rank], operation(e, c.dst[rank], c.src[rank]), c.programs[rank])
		}
	}
	var checks []func(rank int) // of the last run
	s.checks = append(s.checks, func() {
		for rank := range plans {
			each(checks, rank)
		}
	})
	return func() {
		var fills []func(rank int)
		before := checks
		checks = nil
		for _, c := range calls {
			fill, check := s.inputs(c)
			fills, checks = append(fills, fill), append(checks, check)
		}
		for rank, e := range s.engines {
			s.scripts[rank] = append(s.scripts[rank], func() { s.awaited[rank] = &plans[rank] }, func() {
				s.awaited[rank] = nil
				each(before, rank)
				each(fills, rank)
				e.StartPlan(&plans[rank], s.groups[rank][group])
			})
		}
	}
}

func each(steps []func(rank int), rank int) {
	for _, step := range steps {
		step(rank)
	}
}

func (s *simulation) expect(want, got []triple, what string) {
	s.checks = append(s.checks, func() { require.True(s.t, slices.Equal(want, got), what) })
}

func naive(kind coll.Op, src [][]triple, rank, root int) (want []triple) {
	switch kind {
	case coll.Bcast:
		return src[root]
	case coll.Alltoall:
		count := len(src[0]) / len(src)
		for _, from := range src {
			want = append(want, from[rank*count:][:count]...)
		}
		return want
	case coll.Scan:
		src = src[:rank+1]
	}
	want = slices.Clone(src[0])
	for _, from := range src[1:] {
		for i := range want {
			want[i] = compose(want[i], from[i])
		}
	}
	return want
}

func messageProgram() *Program { return &Program{Description: &Description{Text: "message"}} }

// message returns the two halves of one, for the ranks' scripts.
func (s *simulation) message(from, to int, tag uint32, count int) (send, receive func()) {
	src, dst := s.data(count), vector(count)
	s.expect(src, dst, fmt.Sprint("message from ", from, " to ", to))
	send = func() {
		e, g, program := s.engines[from], s.groups[from][0], messageProgram()
		if !e.SendInline(g, program.Description, memory.Bytes(src), to, tag) {
			e.StartSend(e.NewOperation(), g, program, memory.Bytes(src), to, tag)
		}
	}
	receive = func() {
		e := s.engines[to]
		e.StartReceive(e.NewOperation(), s.groups[to][0], messageProgram(), memory.Bytes(dst), from, tag)
	}
	return send, receive
}

var errStalled = errors.New("the job stalled")

// run lets ranks act, in streaks so that some get far ahead, until done.
func (s *simulation) run(done func() bool) error {
	for stalled := 0; !done(); stalled++ {
		rank := s.random.IntN(len(s.engines))
		e, starts := s.engines[rank], s.random.IntN(3) == 0
		for range 1 << s.random.IntN(7) {
			if plan := s.awaited[rank]; starts && len(s.scripts[rank]) > 0 && (plan == nil || !plan.Running()) {
				s.scripts[rank][0]()
				s.scripts[rank], stalled = s.scripts[rank][1:], 0
			} else if s.turns++; e.Turn() {
				stalled = 0
			}
		}
		if s.random.IntN(4) == 0 {
			e.Probe() // must never blame a job that is merely slow
		}
		if f := e.Fault; f != nil {
			return f.Err
		}
		if stalled > 1000*len(s.engines) {
			return errStalled
		}
	}
	return nil
}

func (s *simulation) finished() bool {
	for rank, e := range s.engines {
		if len(s.scripts[rank]) > 0 || e.Busy() {
			return false
		}
	}
	return true
}

// finish runs the job to its end, checks all results, and that nothing is left over.
func (s *simulation) finish() {
	require.NoError(s.t, s.run(s.finished))
	for _, check := range s.checks {
		check()
	}
	var balance uint64
	for _, e := range s.engines {
		balance += e.Balance()
		require.Len(s.t, e.handles.free, len(e.handles.transfers))
		for i := range e.peers {
			p := &e.peers[i]
			require.Zero(s.t, p.posted.count+p.early.count+p.asks.count+p.waiting.count+p.uninvited.count+p.invitations.count+p.awaited+p.placements)
		}
	}
	require.Zero(s.t, balance)
}
