package engine

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPoolKeepsABoundedAmount(t *testing.T) {
	const size = poolBytes / 4
	var pool bufferPool
	var burst [][]byte
	for range 6 {
		burst = append(burst, pool.get(size))
	}
	for _, b := range burst {
		pool.put(b)
	}
	require.Len(t, pool.free[sizeClass(size)], 4)
}
