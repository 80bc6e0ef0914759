package tune

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
)

func TestWritesAProfileThatLoads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "profile")
	var out strings.Builder
	cmd := Command()
	cmd.SetArgs(append(strings.Fields("-n 3 --goroutines --turns 1 --slice 1us --sizes 1k,8 barrier allreduce alltoallv -o"), path))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	require.NoError(t, cmd.ExecuteContext(t.Context()))
	assert.Contains(t, out.String(), "100%")
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(text), "on 3 ranks")
	assert.NoError(t, new(coll.Selector).LoadProfile(text))
}

func TestFailureKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "profile")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	require.Error(t, replace(path, func() ([]byte, error) { return nil, errors.New("lost a rank") }))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "old", string(text))
	assert.ErrorContains(t, replace(filepath.Join(path, "below"), nil), "cannot write")
}

func TestOnlyClearGainsWin(t *testing.T) {
	standard, slight, erratic := []float64{100, 100, 100}, []float64{95, 95, 95}, []float64{50, 50, 120}
	assert.Equal(t, -1, winner(standard, [][]float64{slight, erratic}))
	assert.Equal(t, 1, winner(standard, [][]float64{{80, 80, 80}, {70, 70, 90}, erratic}))
}

func TestRulesCoverTheSizesNearTheirWins(t *testing.T) {
	a := coll.Algorithms(coll.Allreduce)[0]
	winners, sizes := []*coll.Algorithm{a, a, nil, a}, []int{16, 64, 256, 1024}
	assert.Equal(t, []coll.Rule{
		{Algorithm: a, Bytes: coll.Range{Min: 8, Max: 128}},
		{Algorithm: a, Bytes: coll.Range{Min: 513, Max: 2048}},
	}, rules(winners, sizes, true))
	assert.Empty(t, rules(winners, sizes, false))
}

func TestBarRedrawsOneUnwrappedLine(t *testing.T) {
	var out strings.Builder
	show := progress(&out, true)
	show(1, 2)
	show(2, 2)
	assert.Regexp(t, `^\x1b\[\?7ltuning +50%.*\x1b\[\?7h\n\x1b\[A\x1b\[K\x1b\[\?7ltuning 100%.*\x1b\[\?7h\n$`, out.String())
}
