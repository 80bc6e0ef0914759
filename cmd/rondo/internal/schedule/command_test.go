package schedule

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
)

// execute runs `rondo schedule` with the words of line as its arguments.
func execute(input, line string, more ...string) (string, error) {
	var out bytes.Buffer
	cmd := Command()
	cmd.SilenceErrors = true
	cmd.SetArgs(append(strings.Fields(line), more...))
	cmd.SetIn(strings.NewReader(input))
	cmd.SetOut(&out)
	err := cmd.Execute()
	return out.String(), err
}

func output(t *testing.T, input, line string, more ...string) string {
	t.Helper()
	out, err := execute(input, line, more...)
	require.NoError(t, err, line)
	return out
}

func TestEveryAlgorithmIsListedAndProved(t *testing.T) {
	listed := strings.Split(output(t, "", "list"), "\n")
	proved := output(t, "", "check -n 6 --hosts 2 --count 7 --in-place --root 4")
	for op := range coll.NumOps {
		require.Equal(t, 1, strings.Count(listed[op], "*"), listed[op])
		for _, a := range coll.Algorithms(op) {
			require.Contains(t, listed[op], a.Name)
			require.Contains(t, proved, "proved "+a.String()+" on 6 ranks\n")
		}
	}
	require.Contains(t, output(t, "", "list allreduce --ordered"), "(ring)")
}

func TestShownTextCanBeSavedShownAndChecked(t *testing.T) {
	text := output(t, "", "show AllReduce/Ring -n 5")
	path := filepath.Join(t.TempDir(), "ring.rsc")
	require.Empty(t, output(t, text, "show - --save", path))
	require.Equal(t, text, output(t, "", "show", path))
	require.Equal(t, output(t, "", "show allreduce/ring -n 5 --rank 3 --bytes"), output(t, "", "show --rank 3 --bytes", path))
	require.Contains(t, output(t, "", "check --as allreduce", path), "the result is that of allreduce")

	_, err := execute("", "check --as allreduce --ordered", path)
	require.ErrorContains(t, err, "wrong result")
}

func TestOneRankOfAHugeJob(t *testing.T) {
	require.Contains(t, output(t, "", "show allreduce/doubling -n 1048576 --rank 9"), "\nrank 9\n")
}

func TestMistakesAreNamed(t *testing.T) {
	const half = "ranks 2\nrank 0\nsend b0[0:1] to 1"
	for line, want := range map[string]string{
		"prove":                          `unknown command "prove"`,
		"show alreduce":                  `no file "alreduce", and unknown operation "alreduce": choose from barrier`,
		"show missing.txt":               "open missing.txt",
		"show allreduce/rnig":            `unknown allreduce algorithm "rnig"`,
		"check allreduce/ring --ordered": "allreduce/ring",
		"show bcast --root 4":            "root 4",
		"check allgather -n 65536":       "at most 2048 ranks",
		"show bcast -n 0":                "not 0",
		"show bcast --hosts 5":           "--hosts is 5",
		"show bcast --fabric string":     `"string"`,
		"show bcast --rank 4":            "no rank 4",
		"show - --rank 1":                "no rank 1",
		"check -":                        "rank 1 has none",
		"draw -":                         "rank 1 has none",
		"check bcast --as bcast":         "--as needs a file",
	} {
		_, err := execute(half, line)
		require.ErrorContains(t, err, want, line)
	}
}

// The manual's terminal sessions start with "$ rondo schedule", and are run here.
func TestManual(t *testing.T) {
	t.Chdir(filepath.Join("..", "..", "..", ".."))
	read := func(path string) string {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	manual := read("docs/schedules.md")
	require.Contains(t, manual, read("examples/suffixscan/three-ranks.txt"))
	sessions := strings.Split(manual+read("docs/schedule-format.md"), "$ rondo schedule ")[1:]
	require.NotEmpty(t, sessions)
	for _, session := range sessions {
		session, _, _ = strings.Cut(session, "```")
		line, want, _ := strings.Cut(session, "\n")
		if line, path, redirected := strings.Cut(line, " > "); redirected {
			picture := output(t, "", line)
			require.NoError(t, xml.Unmarshal([]byte(picture), new(struct{})))
			require.Equal(t, read(path), picture, "redraw %s", path)
			continue
		}
		got, err := execute("", line)
		if err != nil {
			got += "rondo: " + err.Error() + "\n"
		}
		require.Equal(t, want, got, line)
	}
}
