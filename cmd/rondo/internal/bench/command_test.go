package bench

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func execute(t *testing.T, args string) (string, error) {
	var out strings.Builder
	cmd := Command()
	cmd.SetArgs(strings.Fields("-n 2 --goroutines --turns 1 --slice 1us " + args))
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

func TestJSONCoversEveryOperation(t *testing.T) {
	out, err := execute(t, "all isend --sizes 1k --json")
	require.NoError(t, err)
	var got report
	require.NoError(t, json.Unmarshal([]byte(out), &got))
	require.Len(t, got.Rows, 23)
	isend := got.Rows[22]
	assert.Equal(t, 64, isend.Window)
	assert.InEpsilon(t, 1024, isend.Bandwidth*isend.Latency, 1e-9)
}

func TestTable(t *testing.T) {
	out, err := execute(t, "Iallreduce --sizes 8,64k")
	require.NoError(t, err)
	assert.Regexp(t, `^# allreduce on 2 ranks.*\nSize .*Overlap\n8 B .*\n64 KiB .*\n\n$`, out)
}

func TestMistakesAreExplained(t *testing.T) {
	for args, why := range map[string]string{"gossip": "unknown operation", "--sizes 3": "multiple of 4", "-n 0": "number of ranks", "--window -1": "--window"} {
		_, err := execute(t, args)
		assert.ErrorContains(t, err, why)
	}
}
