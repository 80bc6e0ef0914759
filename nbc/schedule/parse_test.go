package schedule_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
)

func TestParseTextAsPeopleTypeIt(t *testing.T) {
	clean := string(golden(t, "allreduce.txt"))
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	job, err := schedule.Parse([]byte(clean))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"BOM and CRLF":     "\uFEFF" + replace("\n", "\r\n"),
		"CR":               replace("\n", "\r"),
		"no final newline": strings.TrimSpace(clean),
		"upper case":       strings.ReplaceAll(strings.ToUpper(clean), "ALLREDUCE", "allreduce"),
		"odd spaces":       replace(" ", "\t\u00a0", ":", " : ", "[", " [ "),
		"tight":            replace(" = ", "=", "] ", "]", "  ", ""),
		"comments":         "# caf\xe9\n" + replace("\n", " # note\n"),
		"bare name":        replace(`"`, "", "ranks", "# a comment\nranks"),
		"colons":           replace("round 0", "round:", "rank 1", "rank 1:"),
		"own labels":       replace("round 0", "round 1", "round 1", "round 5", "round 2", "round 6\nround"),
		"no first round":   replace("round 0", ""),
		"spelt out":        replace("to 1", "to rank 1 tag 0", ":12", ":012"),
		"joined files":     job[2].String() + "\uFEFF" + job[0].String() + job[1].String(),
	} {
		got, err := schedule.Parse([]byte(text))
		require.NoError(t, err, name)
		require.Equal(t, clean, schedule.Format(got), name)
	}
}

func TestParseErrorsNameTheLineAndTheCause(t *testing.T) {
	const head = "schedule x\nranks 2\nrank 0\n"
	for _, c := range [][2]string{
		{"# nothing\n", `line 1: the text ends with no "rank" line`},
		{"rank 0", `line 1: a "ranks" line must come`},
		{"ranks 0", "line 1: a job cannot have 0 ranks"},
		{"ranks 2\nranks 3", `line 2: "ranks" comes once`},
		{"ranks 9999999", "line 1: 9999999 is too large for a number of ranks"},
		{"ranks 2\nsend b0[0:1] to 1", `line 2: expected schedule, ranks, elem or rank, found "send"`},
		{`schedule "x`, "closing quote"},
		{"schedule “x”", "straight quotes"},
		{"\xff\xfer\x00", "save it as UTF-8"},
		{head + "rank 2", "line 4: rank 2 is not in a job of 2"},
		{head + "rank 0", "line 4: rank 0 appears twice"},
		{head + "schedule y\nranks 2\nrank 1", "line 6: \"y\" for 2 ranks follows"},
		{head + "round 1\nround 1", "line 5: round 1 comes after round 1"},
		{head + "sned b0[0:8] to 1", `line 4: expected send, recv, copy, reduce, declare, round or rank, found "sned"`},
		{head + "send buf[0:8] to 1", `expected a buffer such as b0 or scratch, found "buf"`},
		{head + "send b0[0:1,000] to 1", `expected an end offset, found "1,000"`},
		{head + "send b0[8:0] to 1", "ends before it starts"},
		{head + "send b0[0:8] to", "expected a rank at the end of the line"},
		{head + "send b0[0:8] to -1", `expected a rank, found "-1"`},
		{head + "send b0[0:8] to 1 2", `expected the end of the line, found "2"`},
		{head + "send b0[0:8] to 0\n\n", "line 4: rank 0 is its own peer"},
		{head + "send b0[0:8] to 1 tag 4294967296", "too large for a tag"},
		{head + "send b0[0:8] to 1\nelem 8", "line 5: \"elem\" must come before"},
		{head + "copy b0[0:8] = b1[0:4]", "b1[0:4] has 4 bytes, but the destination has 8"},
		{head + "reduce b0[0:8] = b0[0:8] op from 1", "line 4: a reduction needs an element size"},
	} {
		_, err := schedule.Parse([]byte(c[0]))
		require.ErrorContains(t, err, c[1])
	}
}

func TestShortTextCannotAskForMuchMemory(t *testing.T) {
	text := "ranks 1000\n"
	for rank := 0; rank < 1000; rank++ {
		text += fmt.Sprintf("rank %d\ndeclare b2000000 1\n", rank)
	}
	_, err := schedule.Parse([]byte(text))
	require.ErrorIs(t, err, schedule.ErrLimit)
}
