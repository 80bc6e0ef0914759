package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFindAgreesWithGoTest(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the go command")
	}
	const pkg = "github.com/rondo-hpc/rondo/fuzz"
	listing, err := exec.Command("go", "test", "-list=^Fuzz", pkg).Output()
	require.NoError(t, err)
	var want []target
	for word := range strings.FieldsSeq(string(listing)) {
		if strings.HasPrefix(word, "Fuzz") {
			want = append(want, target{pkg, word})
		}
	}
	got, err := find(pkg, "")
	require.NoError(t, err)
	require.ElementsMatch(t, want, got)

	_, err = find(pkg, "Missing")
	require.ErrorContains(t, err, "no target matches")
}

func TestOnlyTheFuzzersOwnDeadlineIsForgiven(t *testing.T) {
	const head = "fuzz: elapsed: 20s\n--- FAIL: FuzzCheck (20.15s)\n"
	require.Regexp(t, timeWasUp, head+"    context deadline exceeded\nFAIL\n")
	require.NotRegexp(t, timeWasUp, head+"    --- FAIL: FuzzCheck (0.00s)\n        check_test.go:9: context deadline exceeded\nFAIL\n")
}
