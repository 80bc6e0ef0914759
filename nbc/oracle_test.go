package nbc_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/oracle"
	"github.com/rondo-hpc/rondo/nbc"
	_ "github.com/rondo-hpc/rondo/transport/verbs/model"
)

// thinned returns all, or few under -short.
func thinned[T any](all, few T) T {
	if testing.Short() {
		return few
	}
	return all
}

// onEveryTransport runs f as a job of each size on each transport.
func onEveryTransport(t *testing.T, sizes []int, f func(context.Context, *nbc.Comm) error) {
	for _, transport := range []string{"shm", "tcp", "verbs-model"} {
		for _, ranks := range sizes {
			t.Run(fmt.Sprintf("%s/%d", transport, ranks), func(t *testing.T) {
				// The deadline turns a hang into an error that names its case.
				ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
				defer cancel()
				require.NoError(t, nbc.Run(ctx, ranks, f, nbc.WithTransport(transport)))
			})
		}
	}
}

// withEveryAlgorithm calls f on a communicator that forces each algorithm of
// the operations in turn.
func withEveryAlgorithm(ctx context.Context, c *nbc.Comm, ops []coll.Op, f func(*nbc.Comm, coll.Op) error) error {
	hosts := make([]int, c.Size())
	for rank := range hosts {
		hosts[rank] = []int{rank / 3, rank % 3}[c.Size()%2] // in runs, or dealt round
	}
	nbc.PretendHosts(c, hosts) // or the host-aware algorithms would yield to others
	for _, op := range ops {
		for _, algorithm := range coll.Algorithms(op) {
			forced, err := c.UseAlgorithm(ctx, op.String()+"="+algorithm.Name)
			if err != nil {
				return err
			}
			if err := f(forced, op); err != nil {
				return fmt.Errorf("%v: %w", algorithm, err)
			}
			if err := forced.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

func everyOp() (ops []coll.Op) {
	for op := range coll.NumOps {
		ops = append(ops, op)
	}
	return ops
}

// commuting deals a case that every algorithm supports.
func commuting(d *oracle.Deck, op coll.Op) oracle.Case {
	k := d.Deal(op)
	k.Element %= oracle.MatrixProduct
	return k
}

func TestOracleEveryOperation(t *testing.T) {
	onEveryTransport(t, thinned(oracle.JobSizes, []int{7}), oracle.EveryOperation)
}

func TestOracleEveryPlan(t *testing.T) {
	for _, j := range thinned(oracle.PlanJobs, oracle.PlanJobs[:2]) {
		t.Run(j.String(), func(t *testing.T) {
			onEveryTransport(t, []int{j.Ranks}, func(ctx context.Context, c *nbc.Comm) error {
				return oracle.EveryPlan(ctx, c, j.Bytes)
			})
		})
	}
}

func TestOracleEveryAlgorithmAndRoot(t *testing.T) {
	sizes := thinned(oracle.JobSizes, []int{1, 3, 4})
	onEveryTransport(t, sizes, func(ctx context.Context, c *nbc.Comm) error {
		p, d := c.Size(), oracle.NewDeck(c.Size())
		counts, modes := []int{0, 1, 2, p - 1, p + 1, 3*p + 2}, []oracle.Ranks{0, oracle.Everyone}
		if p > 9 || testing.Short() {
			const everyThird = 0x9249249249249249
			counts, modes = []int{0, p - 1, p + 1}, []oracle.Ranks{everyThird}
		}
		return withEveryAlgorithm(ctx, c, everyOp(), func(c *nbc.Comm, op coll.Op) error {
			var cases []oracle.Case
			add := func(k oracle.Case, count int) {
				if k.Count = count; p > 9 {
					k.Starts = 0 // a plan waits for all ranks, again and again
				}
				cases = append(cases, k)
			}
			for i, count := range counts {
				for _, inPlace := range modes {
					k := commuting(d, op)
					k.InPlace = inPlace
					add(k, count)
				}
				if op.Reduces() && i > 0 {
					k := d.Deal(op)
					k.Element = oracle.MatrixProduct
					add(k, count)
				}
			}
			for topology := oracle.Ring; op.Neighborhood() && topology < oracle.NumTopologies; topology++ {
				k := d.Deal(op)
				k.Topology = topology
				add(k, 5)
			}
			for root := 0; op.Rooted() && root < p; root++ {
				k := commuting(d, op)
				k.Root = root
				add(k, counts[1+root%(len(counts)-1)])
				if op.Reduces() {
					k.Element = oracle.MatrixProduct
					add(k, 2)
				}
			}
			return oracle.RunTogether(ctx, c, cases...)
		})
	})
}

// protocolSwitches are the sizes at which a transport or the engine changes
// how a message travels.
var protocolSwitches = []int{32, 1 << 10, 4 << 10, 8 << 10, 16 << 10, 32 << 10, 64 << 10, 128 << 10, 256 << 10, 1 << 20}

// TestOracleAroundEverySwitch moves whole blocks of each size, by each way in
// which the engine treats one: plain, strided or reduced on arrival, in place
// or not, and in ordinary memory or from Make at either end.
func TestOracleAroundEverySwitch(t *testing.T) {
	onEveryTransport(t, []int{2}, func(ctx context.Context, c *nbc.Comm) error {
		d, o := oracle.NewDeck(c.Size()), oracle.New(c)
		for _, limit := range thinned(protocolSwitches, []int{32, 1 << 10, 32 << 10}) {
			for _, op := range []coll.Op{coll.Bcast, coll.Alltoall, coll.Alltoallw, coll.Reduce} {
				for _, made := range []oracle.Ranks{0, 0b01, 0b10, 0b11} {
					for _, beyond := range []int{-1, 0, 1} {
						k := d.Deal(op)
						k.Made, k.Count = made, limit/k.Element.Size()+beyond
						if err := o.Run(ctx, k); err != nil {
							return err
						}
					}
				}
			}
		}
		return nil
	})
}

// TestOracleEveryAlgorithmOnLargeData reaches the segments and pipelines.
func TestOracleEveryAlgorithmOnLargeData(t *testing.T) {
	onEveryTransport(t, thinned([]int{2, 3, 5}, []int{3}), func(ctx context.Context, c *nbc.Comm) error {
		d := oracle.NewDeck(c.Size())
		return withEveryAlgorithm(ctx, c, everyOp(), func(c *nbc.Comm, op coll.Op) error {
			large := 1<<20 + 1<<18
			if !slices.Contains([]coll.Op{coll.Bcast, coll.Reduce, coll.Allreduce, coll.Scan, coll.Exscan}, op) {
				large /= c.Size() // these have a block for each rank
			}
			var cases []oracle.Case
			for _, bytes := range thinned([]int{32000, 160000, large}, []int{40000}) {
				k := commuting(d, op)
				if bytes == large {
					k.Element = oracle.Int64Sum // the quickest to check
				}
				k.Count = bytes/k.Element.Size() + 1
				cases = append(cases, k)
			}
			return oracle.RunTogether(ctx, c, cases...)
		})
	})
}

func TestOracleUnevenBlocksAtEveryRoot(t *testing.T) {
	onEveryTransport(t, thinned([]int{3, 5, 6, 7, 9}, []int{5}), func(ctx context.Context, c *nbc.Comm) error {
		return withEveryAlgorithm(ctx, c, []coll.Op{coll.Bcast}, func(c *nbc.Comm, op coll.Op) error {
			var cases []oracle.Case
			for root := range c.Size() {
				for _, count := range []int{1, c.Size() - 1, c.Size() + 1, thinned(32000, 1001)} {
					cases = append(cases, oracle.Case{Op: op, Element: oracle.ByteSum, Count: count, Root: root, Seed: uint64(len(cases))})
				}
			}
			return oracle.RunTogether(ctx, c, cases...)
		})
	})
}

// TestOracleMixedAndOutstanding leaves the choice of algorithm to the library.
func TestOracleMixedAndOutstanding(t *testing.T) {
	onEveryTransport(t, thinned([]int{1, 2, 4, 7, 16}, []int{2, 5}), func(ctx context.Context, c *nbc.Comm) error {
		cases := make([]oracle.Case, thinned(200, 60))
		for i := range cases {
			cases[i] = oracle.Draw(uint64(i+1000*c.Size()), c.Size(), thinned(1<<20, 1<<16)/c.Size()/c.Size())
		}
		return oracle.RunTogether(ctx, c, cases...)
	})
}

// onShm runs f with every algorithm of the operations, in jobs of each size.
func onShm(t *testing.T, sizes []int, ops []coll.Op, f func(context.Context, *nbc.Comm, coll.Op) error) {
	for _, ranks := range sizes {
		require.NoError(t, nbc.Run(t.Context(), ranks, func(ctx context.Context, c *nbc.Comm) error {
			return withEveryAlgorithm(ctx, c, ops, func(c *nbc.Comm, op coll.Op) error { return f(ctx, c, op) })
		}), "%d ranks", ranks)
	}
}

// reduceFor makes an allreduce, or a reduce to the last rank, and reports
// whether this rank gets the result.
func reduceFor[T any](ctx context.Context, c *nbc.Comm, op coll.Op, dst, src []T, operator nbc.Op) (bool, error) {
	if root := c.Size() - 1; op == coll.Reduce {
		return c.Rank() == root, nbc.Ireduce(c, dst, src, operator, root).Wait(ctx)
	}
	return true, nbc.Iallreduce(c, dst, src, operator).Wait(ctx)
}

func TestReductionInPlaceWithCountBelowRanks(t *testing.T) {
	onShm(t, thinned([]int{4, 5, 7}, []int{5}), []coll.Op{coll.Reduce, coll.Allreduce}, func(ctx context.Context, c *nbc.Comm, op coll.Op) error {
		p := c.Size()
		for _, count := range []int{1, 2, p - 1, p + 1, 20000} {
			buf, want := make([]int, count), make([]int, count)
			for i := range buf {
				buf[i], want[i] = c.Rank()+i, p*(p-1)/2+p*i
			}
			if mine, err := reduceFor(ctx, c, op, buf, buf, nbc.Sum); err != nil {
				return err
			} else if mine && !slices.Equal(want, buf) {
				return fmt.Errorf("wrong sums of %d elements", count)
			}
		}
		return nil
	})
}

func TestReductionOfNaNAndZerosIgnoresTheOrder(t *testing.T) {
	nan, minusZero := float32(math.NaN()), float32(math.Copysign(0, -1))
	onShm(t, thinned([]int{2, 3, 4, 5}, []int{3}), []coll.Op{coll.Reduce, coll.Allreduce}, func(ctx context.Context, c *nbc.Comm, op coll.Op) error {
		for odd := range c.Size() {
			for _, k := range []struct {
				operator         nbc.Op
				odd, others, all float32
			}{
				{nbc.Min, nan, 1, nan}, {nbc.Max, nan, 1, nan}, {nbc.Sum, nan, 1, nan},
				{nbc.Min, minusZero, 0, minusZero}, {nbc.Max, minusZero, 0, 0},
				{nbc.Min, 0, minusZero, minusZero}, {nbc.Max, 0, minusZero, 0},
			} {
				const count = 101 // each rank's share has a vector body and a tail
				src, dst := slices.Repeat([]float32{k.others}, count), make([]float32, count)
				if c.Rank() == odd {
					src = slices.Repeat([]float32{k.odd}, count)
				}
				if mine, err := reduceFor(ctx, c, op, dst, src, k.operator); err != nil {
					return err
				} else if mine && fmt.Sprint(dst) != fmt.Sprint(slices.Repeat([]float32{k.all}, count)) {
					return fmt.Errorf("%+v with the odd value on rank %d gives %v", k, odd, dst)
				}
			}
		}
		return nil
	})
}

func TestReductionAtEveryAlignment(t *testing.T) {
	require.NoError(t, nbc.Run(t.Context(), 2, func(ctx context.Context, c *nbc.Comm) error {
		src := make([]float32, 160)
		for i := range src {
			src[i] = float32(i * (c.Rank() + 1))
		}
		for offset := 0; offset < 16; offset += thinned(1, 5) {
			for n := range 131 {
				dst, want := make([]float32, len(src)), make([]float32, len(src))
				for i := range n {
					want[15-offset+i] = float32(3 * (offset + i))
				}
				if err := nbc.Iallreduce(c, dst[15-offset:][:n], src[offset:][:n], nbc.Sum).Wait(ctx); err != nil {
					return err
				}
				if !slices.Equal(want, dst) {
					return fmt.Errorf("%d elements at offset %d give %v", n, offset, dst)
				}
			}
		}
		return nil
	}))
}

// TestReductionBitsDependOnNothingLocal sums floats that round differently in
// each grouping, while ranks take turns to be late and to call in place.
func TestReductionBitsDependOnNothingLocal(t *testing.T) {
	onShm(t, thinned([]int{3, 6, 8}, []int{6}), []coll.Op{coll.Allreduce}, func(ctx context.Context, c *nbc.Comm, _ coll.Op) error {
		rng := rand.New(rand.NewPCG(uint64(c.Rank()), 0))
		src, first := make([]float32, 3001), make([]float32, 3001)
		for i := range src {
			src[i] = float32(rng.NormFloat64())
		}
		if err := nbc.Iallreduce(c, first, src, nbc.Sum).Wait(ctx); err != nil {
			return err
		}
		if err := nbc.Ibcast(c, first, 0).Wait(ctx); err != nil {
			return err
		}
		for turn := range c.Size() {
			dst, from := slices.Clone(src), src
			if c.Rank() == turn {
				time.Sleep(time.Millisecond)
				from = dst
			}
			if err := nbc.Iallreduce(c, dst, from, nbc.Sum).Wait(ctx); err != nil {
				return err
			}
			if !slices.Equal(first, dst) {
				return fmt.Errorf("rank %d's sums differ from rank 0's first ones when rank %d is late", c.Rank(), turn)
			}
		}
		return nil
	})
}

func TestAlltoallwGivesEachPairItsOwnType(t *testing.T) {
	onEveryTransport(t, []int{2}, func(ctx context.Context, c *nbc.Comm) error {
		// Rank 0 receives bytes, and rank 1 floats in every other place.
		r := c.Rank()
		src := []nbc.View{nbc.Strided([]byte{byte(r), 9, 7}, 2, 1, 2), nbc.Contiguous([]float64{float64(r), 0.5})}
		bytes, floats := make([]byte, 4), make([]float64, 4)
		dst := [][]nbc.View{
			{nbc.Contiguous(bytes[:2]), nbc.Contiguous(bytes[2:])},
			{nbc.Strided(floats, 2, 1, 2), nbc.Strided(floats[1:], 2, 1, 2)},
		}[r]
		err := nbc.Ialltoallw(c, dst, src).Wait(ctx)
		assert.Equal(t, []any{[]byte{0, 7, 1, 7}, []float64{0, 1, 0.5, 0.5}}[r], []any{bytes, floats}[r])
		return err
	})
}
