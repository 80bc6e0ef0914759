package coll_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/coll/prove"
	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

// find returns the algorithm called "op/name".
func find(t testing.TB, title string) *coll.Algorithm {
	opName, name, _ := strings.Cut(title, "/")
	op, err := coll.ParseOp(opName)
	require.NoError(t, err)
	a, err := coll.Find(op, name)
	require.NoError(t, err)
	return a
}

func compile(t *testing.T, a *coll.Algorithm, s *coll.Shape) *schedule.Schedule {
	var b schedule.Builder
	a.Compile(&b, s)
	compiled, err := b.Build()
	require.NoError(t, err)
	return compiled
}

// outline gives a letter for each step, and a space after each round.
func outline(s *schedule.Schedule) string {
	letters := map[schedule.Kind]byte{
		schedule.Send: 'S', schedule.Recv: 'R', schedule.RecvReduce: 'A', schedule.Copy: 'c', schedule.Reduce: 'a', schedule.EndRound: ' ',
	}
	var text []byte
	for step := s.First(); step.Kind() != schedule.End; step = step.Next() {
		text = append(text, letters[step.Kind()])
	}
	return strings.TrimSpace(string(text))
}

func TestTwoRanksTakeTheFewestSteps(t *testing.T) {
	for want, titles := range map[string]string{
		"SR|SR":       "barrier/linear barrier/dissemination",
		"S|R":         "bcast/linear bcast/binomial bcast/chain exscan/doubling exscan/linear exscan/chain",
		"Rc|S":        "gather/linear gather/binomial",
		"Sc|R":        "scatter/linear scatter/binomial",
		"SRc|SRc":     "allgather/linear allgather/bruck allgather/ring alltoall/linear alltoall/pairwise",
		"A|S":         "reduce/linear reduce/binomial",
		"SA|SA":       "allreduce/doubling allreduce/linear reduce_scatter/linear reduce_scatter/pairwise reduce_scatter/halving",
		"SA SR|SA SR": "allreduce/rabenseifner allreduce/ring allreduce/pairwise allreduce/two-round",
		"Sc|A":        "scan/doubling scan/linear scan/chain",
	} {
		for title := range strings.FieldsSeq(titles) {
			a := find(t, title)
			job, err := (&prove.Call{Op: a.Op, Size: 2, Elem: 8, Count: 100, Commutative: true}).Compile(a)
			require.NoError(t, err)
			assert.Equal(t, want, outline(job[0])+"|"+outline(job[1]), title)
			assert.Zero(t, job[0].ScratchLen()+job[1].ScratchLen(), title)
		}
	}
}

func TestLogarithmicAlgorithmsStaySmall(t *testing.T) {
	const log = 20
	for title := range strings.FieldsSeq(`barrier/dissemination barrier/knomial bcast/binomial bcast/knomial bcast/scatter-allgather
			gather/binomial scatter/binomial allgather/bruck reduce/binomial reduce/rabenseifner allreduce/doubling
			allreduce/rabenseifner reduce_scatter/halving scan/doubling exscan/doubling`) {
		a := find(t, title)
		for _, size := range []int{1 << log, 1<<log - 1, 1<<(log-1) + 1} {
			for _, rank := range []int{0, 1, size / 2, size - 1} {
				s := compile(t, a, &coll.Shape{Op: a.Op, Rank: rank, Size: size, Elem: 2, Count: 1, Commutative: true})
				assert.LessOrEqual(t, len(outline(s)), 12*log, title)
			}
		}
	}
}

func TestCompileAndSelectDoNotAllocate(t *testing.T) {
	var sel coll.Selector
	require.NoError(t, sel.LoadProfile([]byte(profileText)))
	var b schedule.Builder
	for op := range coll.NumOps {
		for _, inPlace := range inPlaces[:2] {
			c := prove.Call{Op: op, Size: 11, Elem: 8, Count: 1000, Commutative: true, InPlace: inPlace, Hosts: place(11, placements[0])}
			s := c.Shape(0)
			assert.Zero(t, testing.AllocsPerRun(3, func() { sel.Select(s) }), "selecting %v", op)
			for _, a := range coll.Algorithms(op) {
				if !a.HostAware() {
					assert.Zero(t, testing.AllocsPerRun(3, func() { a.Compile(&b, s) }), "compiling %v", a)
				}
			}
		}
	}
}

func TestScratchDoesNotGrowWithTheMessage(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, a *coll.Algorithm) {
		c := prove.Call{Op: a.Op, Size: 5, Elem: elem, Count: 1 << 27 / elem, Commutative: true, Hosts: place(5, placements[1])}
		if !boundsScratch(a.Op) || !a.Supports(c.Shape(0)) {
			return
		}
		for _, c.InPlace = range inPlaces[:2] {
			for rank := range c.Size {
				assert.LessOrEqual(t, compile(t, a, c.Shape(rank)).ScratchLen(), uint64(coll.ScratchLimit))
			}
		}
	})
}

// A sender and a receiver that disagree on a block must disagree on a message's length, and not on the number of
// messages, which would hang.
func TestWrongCountsMeetInAMessage(t *testing.T) {
	const piece = 512 << 10
	lengths := []uint64{0, 1, piece - 1, piece, piece + 1, 2 * piece, 3 * piece}
	for _, a := range coll.Algorithms(coll.Alltoallv) {
		for _, sent := range lengths {
			for _, expected := range lengths {
				err := check.Job([]*schedule.Schedule{
					compile(t, a, &coll.Shape{Op: a.Op, Size: 2, Elem: 1, SendCounts: []uint64{0, sent}, RecvCounts: []uint64{0, 0}}),
					compile(t, a, &coll.Shape{Op: a.Op, Rank: 1, Size: 2, Elem: 1, SendCounts: []uint64{0, 0}, RecvCounts: []uint64{expected, 0}}),
				}, nil)
				if sent == expected {
					assert.NoError(t, err)
				} else {
					assert.ErrorContains(t, err, "meets a receive of")
				}
			}
		}
	}
}

func TestDocsListEveryAlgorithm(t *testing.T) {
	docs, err := os.ReadFile("../docs/algorithms.md")
	require.NoError(t, err)
	for op := range coll.NumOps {
		for _, a := range coll.Algorithms(op) {
			assert.Regexp(t, fmt.Sprintf("(?m)^\\|[^|]*`%v`[^|]*\\| `%s` \\|", op, a.Name), string(docs))
		}
	}
	assert.Contains(t, string(docs), profileText)
}

func BenchmarkSelectAndCompile(b *testing.B) {
	for _, op := range []coll.Op{coll.Alltoallv, coll.Allgatherv, coll.ReduceScatterv, coll.Allreduce} {
		for _, size := range []int{2, 16, 256, 65536} {
			b.Run(fmt.Sprint(op, "/", size), func(b *testing.B) {
				s := (&prove.Call{Op: op, Size: size, Elem: 8, Count: 1, Commutative: true}).Shape(size / 2)
				var (
					sel      coll.Selector
					builder  schedule.Builder
					compiled schedule.Schedule
				)
				b.ReportAllocs()
				for b.Loop() {
					sel.Select(s).Compile(&builder, s)
					if err := builder.BuildInto(&compiled); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func TestCompilingStopsAtTheFirstMistake(t *testing.T) {
	var b schedule.Builder
	// Going through all its segments would take days.
	find(t, "allreduce/doubling").Compile(&b, &coll.Shape{Op: coll.Allreduce, Size: schedule.MaxRanks + 1, Elem: 1, Count: 1 << 62})
	_, err := b.Build()
	assert.ErrorIs(t, err, schedule.ErrLimit)
}
