package measure

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSizesAsPeopleTypeThem(t *testing.T) {
	sizes, err := ParseSizes(" 8,64k, 1MiB,1 mb,1.5K,16B:64,\r\n")
	require.NoError(t, err)
	assert.Equal(t, []int{8, 64 << 10, 1 << 20, 1536, 16, 32, 64}, sizes)
	for typed, why := range map[string]string{"0": "positive", "7": "multiple of 4", "-8": "not a size", "2G": "limit", "1M:8": "end before"} {
		_, err := ParseSizes(typed)
		assert.ErrorContains(t, err, why)
	}
}

func TestOperationsAsPeopleTypeThem(t *testing.T) {
	ops, err := ParseOps("IreduceScatter, reduce-scatter neighbour_alltoall,Isend")
	require.NoError(t, err)
	assert.Equal(t, []string{"reduce_scatter", "neighbor_alltoall", "isend"}, ops)
	_, err = ParseOps("gossip")
	assert.ErrorContains(t, err, `unknown operation "gossip"`)
}

func TestInterleaveGivesEqualSlicesInTurn(t *testing.T) {
	var calls []int
	timer := func(each time.Duration) Timer {
		return func(times int) (time.Duration, error) {
			calls = append(calls, times)
			return each * time.Duration(times), nil
		}
	}
	nanos, err := Interleave([]Timer{timer(100), timer(time.Second)}, 2, Slice)
	require.NoError(t, err)
	assert.Equal(t, [][]float64{{100, 100}, {1e9, 1e9}}, nanos)
	assert.Equal(t, []int{40000, 1, 40000, 1}, calls[len(calls)-4:])
}
