package schedule

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runCost(input string, args ...string) (string, error) {
	var out strings.Builder
	cmd := Command()
	cmd.SetIn(strings.NewReader(input))
	cmd.SetOut(&out)
	cmd.SetErr(&out)
	cmd.SetArgs(args)
	err := cmd.Execute()
	return out.String(), err
}

func TestCostComparesAlgorithms(t *testing.T) {
	out, err := runCost("", "cost", "barrier", "-n", "256", "--fabric", "infiniband")
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(out, "Simulation, not measurement"), out)
	assert.Regexp(t, `barrier/dissemination +9.60 +8 +2048 +0 +0\n`, out, "8 rounds of L + 2o")
	assert.Contains(t, out, "barrier/knomial*")
	assert.NotContains(t, out, "barrier/hosts")
}

func TestCostOfAFile(t *testing.T) {
	text, err := runCost("", "show", "barrier/dissemination", "-n", "4")
	require.NoError(t, err)
	out, err := runCost(text, "cost", "-", "--fabric", "ethernet")
	require.NoError(t, err)
	assert.Regexp(t, `"barrier/dissemination" +36.00 +2 +8 `, out)
}

func TestCostRefusesWhatItCannotModel(t *testing.T) {
	_, err := runCost("", "cost", "barrier", "--crowded")
	assert.ErrorContains(t, err, "cannot be simulated")
}

func TestCommandsInAlgorithmsManual(t *testing.T) {
	if testing.Short() {
		t.Skip("simulates 65,536 ranks")
	}
	docs, err := os.ReadFile("../../../../docs/algorithms.md")
	require.NoError(t, err)
	ran := 0
	for line := range strings.Lines(string(docs)) {
		if args, ok := strings.CutPrefix(line, "rondo schedule "); ok {
			out, err := runCost("", strings.Fields(args)...)
			require.NoError(t, err, line)
			assert.Contains(t, out, strings.Fields(args)[1])
			ran++
		}
	}
	assert.Equal(t, 4, ran)
}
