package oracle

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/nbc"
)

func TestEveryElementOfEveryBufferIsChecked(t *testing.T) {
	require.NoError(t, nbc.Run(t.Context(), 3, func(ctx context.Context, c *nbc.Comm) error {
		o := New(c)
		defer o.Close()
		for op := range coll.NumOps {
			call, err := o.Start(ctx, Case{Op: op, Count: 4, Topology: Grid, Seed: uint64(op)})
			if err != nil {
				return err
			}
			<-call.Request.Done()
			for _, b := range call.buffers {
				live := b.(*buffer[int64]).live
				for i := range live {
					live[i]++
					assert.ErrorIs(t, b.check(), ErrWrong, "%v", op)
					live[i]--
				}
			}
			if err := call.Wait(ctx); err != nil {
				return err
			}
		}
		return nil
	}))
}

func TestOtherInputIsNoticed(t *testing.T) {
	for op := coll.Bcast; op < coll.NumOps; op++ {
		if op.Varying() {
			continue // the seed decides their counts too
		}
		err := nbc.Run(t.Context(), 2, func(ctx context.Context, c *nbc.Comm) error {
			return New(c).Run(ctx, Case{Op: op, Count: 3, Seed: uint64(c.Rank())})
		})
		assert.ErrorIs(t, err, ErrWrong, "%v", op)
	}
}

func TestCartesianNeighborsAreInMPIOrder(t *testing.T) {
	sources, dests := Grid.neighbors(1, 6) // row 0, column 1 of 2 x 3
	assert.Equal(t, []int{nbc.NoRank, 4, 0, 2}, dests)
	assert.Equal(t, []link{{nbc.NoRank, 1}, {4, 0}, {0, 3}, {2, 2}}, sources)
}

func TestDrawKeepsItsLimitsAndReachesEveryOperation(t *testing.T) {
	seen := map[coll.Op]bool{}
	for seed := range uint64(500) {
		k := Draw(seed, 5, int(seed))
		require.LessOrEqual(t, k.Count*k.Element.Size(), int(seed))
		require.Less(t, k.Root, 5)
		seen[k.Op] = true
	}
	assert.Len(t, seen, int(coll.NumOps))
}
