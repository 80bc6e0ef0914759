package prove_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/coll/prove"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

func TestSpecs(t *testing.T) {
	for want, c := range map[string]prove.Call{
		"[rank 1 b0[0:4] = rank 0 b0[0:4]]":                                                   {Op: coll.Bcast},
		"[rank 1 b0[0:4] = rank 0 b1[4:8]]":                                                   {Op: coll.Scatter, InPlace: prove.Everywhere},
		"[rank 1 b0[0:4] = rank 0 b1[0:4]]":                                                   {Op: coll.Exscan},
		"[rank 1 b0[0:4] = rank 0 b1[0:4] op rank 1 b0[0:4]]":                                 {Op: coll.Reduce, Root: 1, InPlace: prove.Everywhere},
		"[rank 0 b0[4:8] = rank 1 b0[0:4] rank 1 b0[0:4] = rank 0 b0[4:8]]":                   {Op: coll.Alltoall, InPlace: prove.Everywhere},
		"[rank 0 b0[4:8] = rank 1 b1[0:4] rank 1 b0[0:4] = rank 0 b1[4:8]]":                   {Op: coll.NeighborAlltoall, Topology: prove.Grid{Dims: []int{2}}},
		"[rank 1 b0[0:4] = rank 0 b1[0:4] rank 1 b0[4:8] = rank 0 b1[4:8]]":                   {Op: coll.NeighborAlltoall, Topology: prove.Graph{{1, 1}, {}}},
		"[rank 0 b0[0:4] = rank 0 b2[0:4] rank 0 b1[0:0] = rank 1 b0[0:0]]":                   {Op: coll.Gatherv},
		"[rank 0 b0[0:4] = rank 0 b1[0:4] rank 1 b0[0:4] = rank 0 b1[0:4] op rank 1 b1[0:4]]": {Op: coll.Scan},
	} {
		c.Size, c.Elem, c.Count = 2, 4, 1
		assert.Equal(t, want, fmt.Sprint(c.Spec().Outputs), "%v", c.Op)
	}
}

func TestGridNeighbors(t *testing.T) {
	sources, _ := prove.Grid{Dims: []int{2, 3}}.Neighbors(2)
	assert.Equal(t, []int{coll.NoRank, 5, 1, coll.NoRank}, sources)
	sources, _ = prove.Grid{Dims: []int{1, 2, 3}, Periodic: true}.Neighbors(2)
	assert.Equal(t, []int{2, 2, 5, 5, 1, 0}, sources)
}

// A right schedule for one call is a wrong one for a call that differs a little.
func TestProofsCanFail(t *testing.T) {
	for name, test := range map[string]struct {
		op     coll.Op
		change func(c *prove.Call)
	}{
		"binomial":     {coll.Bcast, func(c *prove.Call) { c.Root++ }},
		"rabenseifner": {coll.Allreduce, func(c *prove.Call) { c.Commutative = false }},
		"chain":        {coll.Scan, func(c *prove.Call) { c.Op = coll.Exscan }},
		"bruck":        {coll.Allgather, func(c *prove.Call) { c.InPlace = prove.Everywhere }},
		"halving":      {coll.ReduceScatter, func(c *prove.Call) { c.Count++ }},
		"linear":       {coll.Gather, func(c *prove.Call) { c.Op = coll.Allgather }},
	} {
		c := prove.Call{Op: test.op, Size: 5, Elem: 4, Count: 7, Commutative: true}
		a, err := coll.Find(c.Op, name)
		require.NoError(t, err)
		require.NoError(t, c.Prove(a))
		job, err := c.Compile(a)
		require.NoError(t, err)
		test.change(&c)
		assert.Error(t, check.Job(job, c.Spec()), a.String())
	}
}

func TestImpossibleCalls(t *testing.T) {
	ring, err := coll.Find(coll.Allreduce, "ring")
	require.NoError(t, err)
	for want, c := range map[string]prove.Call{
		"ranks, not 0":                 {Elem: 1},
		"root 2 is not one of 2":       {Size: 2, Root: 2, Elem: 1},
		"at least 1 byte":              {Size: 2},
		"more than the limit":          {Size: 2, Elem: 1 << 32, Count: 1 << 32},
		"need 2 hosts, not 1":          {Size: 2, Elem: 1, Hosts: []int{0}},
		"topology has 3 ranks":         {Size: 2, Elem: 1, Topology: prove.Grid{Dims: []int{3}}},
		"needs a commutative operator": {Size: 2, Elem: 1},
	} {
		c.Op = coll.Allreduce
		assert.ErrorContains(t, c.Prove(ring), want)
	}
	if !testing.Short() {
		c := prove.Call{Op: coll.Allreduce, Size: 65536, Elem: 1, Commutative: true}
		assert.ErrorIs(t, c.Prove(ring), prove.ErrTooLarge)
	}
}
