package nbc_test

import (
	"context"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

func TestMismatchNamesBothSides(t *testing.T) {
	const long = 1 << 17
	sum := func(c *nbc.Comm, n int, op nbc.Op) nbc.Request { return nbc.Iallreduce(c, ramp(n, 0), ramp(n, 0), op) }
	first := func(commutative bool) nbc.Op {
		return nbc.NewOp("first", commutative, func(dst, a, _ []int64) { copy(dst, a) })
	}
	for name, k := range map[string]struct {
		first, rest func(c *nbc.Comm) nbc.Request
		words       []string
	}{
		"count": {
			func(c *nbc.Comm) nbc.Request { return sum(c, 3, nbc.Sum) },
			func(c *nbc.Comm) nbc.Request { return sum(c, 4, nbc.Sum) },
			[]string{"rank 0 called Iallreduce(3 × int64, Sum)", "called Iallreduce(4 × int64, Sum)"},
		},
		"count across an algorithm's threshold": {
			func(c *nbc.Comm) nbc.Request { return sum(c, 1, nbc.Sum) },
			func(c *nbc.Comm) nbc.Request { return sum(c, long, nbc.Sum) },
			[]string{"(1 × int64", "(131072 × int64"},
		},
		"empty against not": {
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, ramp(0, 0), 0) },
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, ramp(1, 0), 0) },
			[]string{"(0 × int64", "(1 × int64"},
		},
		"type of the same size": {
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, make([]int64, long), 0) },
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, make([]byte, 8*long), 0) },
			[]string{"131072 × int64", "1048576 × uint8"},
		},
		"operator": {
			func(c *nbc.Comm) nbc.Request { return sum(c, 2, nbc.Sum) },
			func(c *nbc.Comm) nbc.Request { return sum(c, 2, nbc.Max) },
			[]string{"Sum", "Max"},
		},
		"whether an operator commutes": {
			func(c *nbc.Comm) nbc.Request { return sum(c, 2, first(true)) },
			func(c *nbc.Comm) nbc.Request { return sum(c, 2, first(false)) },
			[]string{`"first")`, `"first", in rank order)`},
		},
		"collective": {
			nbc.Ibarrier,
			func(c *nbc.Comm) nbc.Request { return sum(c, 2, nbc.Sum) },
			[]string{"Ibarrier()", "Iallreduce(2"},
		},
		"all are root and finish": {
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, ramp(1, 0), 0) },
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, ramp(1, 0), c.Rank()) },
			[]string{"rank 0 called Ibcast(1 × int64, root 0)", "root 1"},
		},
		"all are root and stall": {
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, ramp(long, 0), 0) },
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, ramp(long, 0), 1) },
			[]string{"root 0", "root 1"},
		},
		"nobody is root": {
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, ramp(1, 0), 1) },
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, ramp(1, 0), 0) },
			[]string{"rank 0 called Ibcast(1 × int64, root 1)", "root 0"},
		},
		"one call too many": {
			func(c *nbc.Comm) nbc.Request { return nbc.Ibcast(c, ramp(1, 0), 0) },
			func(*nbc.Comm) nbc.Request { return nbc.Request{} },
			[]string{"rank 0 called Ibcast", "called Close"},
		},
		"one block's length": {
			func(c *nbc.Comm) nbc.Request { return nbc.Igatherv(c, [][]int64{nil, ramp(2, 0)}, nil, 0) },
			func(c *nbc.Comm) nbc.Request { return nbc.Igatherv[int64](c, nil, nil, 0) },
			[]string{"rank 1 sent 0 bytes", "rank 0 expects 16"},
		},
		"one view's type": {
			func(c *nbc.Comm) nbc.Request {
				return nbc.Ialltoallw(c, []nbc.View{{}, nbc.Contiguous(make([]float64, 2))}, make([]nbc.View, 2))
			},
			func(c *nbc.Comm) nbc.Request {
				return nbc.Ialltoallw(c, make([]nbc.View, 2), []nbc.View{nbc.Contiguous(ramp(2, 0)), {}})
			},
			[]string{"sent 2 × int64", "expects 2 × float64"},
		},
		"message": {
			func(c *nbc.Comm) nbc.Request { return nbc.Isend(c, make([]float32, 3), 1, 5) },
			func(c *nbc.Comm) nbc.Request { return nbc.Irecv(c, make([]int32, 4), 0, 5) },
			[]string{"3 × float32 with tag 5", "4 × int32"},
		},
		"message that nobody receives": {
			func(c *nbc.Comm) nbc.Request { return nbc.Isend(c, make([]float32, 3), 1, 5) },
			func(*nbc.Comm) nbc.Request { return nbc.Request{} },
			[]string{"3 × float32 with tag 5", "never received"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
				if err := either(c, k.first, k.rest)(c).Wait(ctx); err != nil {
					require.ErrorIs(t, err, nbc.ErrMismatch)
				}
			}, nbc.ErrMismatch, k.words...)
		})
	}
}

func TestMismatchOnAClosedCommunicatorSurfacesAtTheEnd(t *testing.T) {
	failEverywhere(t, 3, func(ctx context.Context, c *nbc.Comm) {
		_, err := c.Split(ctx, -1, 0)
		require.NoError(t, err)
		d, err := c.Dup(ctx)
		require.NoError(t, err)
		require.NoError(t, nbc.Ibcast(d, ramp(1, 0), c.Rank()).Wait(ctx))
		require.NoError(t, d.Close())
	}, nbc.ErrMismatch, "root 0", "root 1")
}

func TestOwnSchedulesCompareTheirElements(t *testing.T) {
	failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
		var b schedule.Builder
		b.Reset(schedule.Header{Name: "sum", Rank: c.Rank(), Size: 2, Elem: 4})
		if first := (schedule.Operand{Slot: schedule.Buffer(0)}); c.Rank() == 0 {
			b.RecvReduce(1, 0, first, first, 4, schedule.LocalFirst)
		} else {
			b.Send(0, 0, first, 4)
		}
		s, err := b.Build()
		require.NoError(t, err)
		_ = nbc.Istart(c, s, nbc.Sum, either(c, nbc.Contiguous([]int32{1}), nbc.Contiguous([]float32{1}))).Wait(ctx) // Close says
	}, nbc.ErrMismatch, "int32", "float32")
}

func TestCommunicatorsAreCompared(t *testing.T) {
	failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
		_, err := c.Cart(ctx, []int{2}, []bool{c.Rank() == 0})
		require.ErrorIs(t, err, nbc.ErrMismatch)
	}, nbc.ErrMismatch, "Cart([2], [true])", "Cart([2], [false])")

	failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
		_, err := c.Graph(ctx, nil, either(c, []int{1}, nil))
		require.ErrorIs(t, err, nbc.ErrMismatch)
	}, nbc.ErrMismatch, "rank 0 has rank 1 in dests 1 times")
}

func TestWaitingForAClosedRank(t *testing.T) {
	for name, call := range map[string]func(*nbc.Comm) nbc.Request{
		"Ibarrier()": nbc.Ibarrier,
		"tag 4":      func(c *nbc.Comm) nbc.Request { return nbc.Isend(c, ramp(1<<17, 0), 1, 4) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
				if c.Rank() == 0 {
					require.ErrorIs(t, call(c).Wait(ctx), nbc.ErrClosed)
				}
			}, nbc.ErrClosed, name)
		})
	}
	t.Run("derived", func(t *testing.T) {
		t.Parallel()
		failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
			d, err := c.Dup(ctx)
			require.NoError(t, err)
			if c.Rank() == 0 {
				require.ErrorIs(t, nbc.Ibarrier(d).Wait(ctx), nbc.ErrClosed)
			} else {
				require.NoError(t, d.Close())
				<-ctx.Done()
			}
		}, nbc.ErrClosed, "never called before it closed")
	})
	t.Run("a receive ends alone", func(t *testing.T) {
		t.Parallel()
		succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
			if c.Rank() == 0 {
				require.ErrorIs(t, nbc.Irecv(c, ramp(1, 0), 1, 0).Wait(ctx), nbc.ErrClosed)
			}
		})
	})
	t.Run("also behind sends that have no credit", func(t *testing.T) {
		t.Parallel()
		succeed(t, 2, func(ctx context.Context, c *nbc.Comm) {
			if c.Rank() == 0 {
				require.ErrorIs(t, nbc.Irecv(c, ramp(1, 0), 1, 5).Wait(ctx), nbc.ErrClosed)
			}
			for range 2000 {
				if c.Rank() == 0 {
					require.NoError(t, nbc.Irecv(c, ramp(64, 0), 1, 6).Wait(ctx))
				} else {
					nbc.Isend(c, ramp(64, 0), 0, 6)
				}
			}
		})
	})
}

func TestTypesAreComparedEdgeByEdge(t *testing.T) {
	failEverywhere(t, 2, func(ctx context.Context, c *nbc.Comm) {
		other := []int{1 - c.Rank(), 1 - c.Rank()}
		graph, err := c.Graph(ctx, other, other)
		require.NoError(t, err)
		dst := []nbc.View{nbc.Contiguous(make([]float64, 2)), nbc.Contiguous(ramp(2, 0))}
		src := []nbc.View{nbc.Contiguous(ramp(2, 0)), nbc.Contiguous(make([]float64, 2))}
		require.ErrorIs(t, nbc.IneighborAlltoallw(graph, dst, src).Wait(ctx), nbc.ErrMismatch)
	}, nbc.ErrMismatch, "sent 2 × int64", "expects 2 × float64")
}

func TestCountsThatDifferFarDownTheList(t *testing.T) {
	const ranks = 20
	failEverywhere(t, ranks, func(ctx context.Context, c *nbc.Comm) {
		counts := slices.Repeat([]int{1}, ranks)
		counts[either(c, 17, 18)]++
		err := nbc.IreduceScatterv(c, ramp(counts[c.Rank()], 0), ramp(ranks+1, 0), counts, nbc.Sum).Wait(ctx)
		require.ErrorIs(t, err, nbc.ErrMismatch)
		digests := regexp.MustCompile(`with digest \w+`).FindAllString(err.Error(), -1)
		assert.Len(t, slices.Compact(digests), 2, err)
	}, nbc.ErrMismatch, "and 4 more] (those add up to 5")
}
