package nbc

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	t.Setenv("RONDO_TRANSPORT", " TCP\r\n")
	t.Setenv("RONDO_JOIN_TIMEOUT", "90")
	t.Setenv("RONDO_INLINE_LIMIT", "nonsense")
	s := readSettings([]Option{WithInlineLimit(64)})
	require.NoError(t, s.invalid)
	require.Equal(t, "tcp", s.transport)
	require.Equal(t, 90*time.Second, s.joinTimeout)
	require.Equal(t, 64, s.inlineLimit)
}

func TestBadSettingsAreNamed(t *testing.T) {
	huge := filepath.Join(t.TempDir(), "huge")
	require.NoError(t, os.WriteFile(huge, make([]byte, 2<<20), 0o600))
	for want, option := range map[string]Option{
		"the transports are auto, shm": WithTransport("pigeon"),
		"RONDO_ALGORITHM":              WithAlgorithm("allreduce=guess"),
		"RONDO_PROFILE":                WithProfile(huge),
		"RONDO_INLINE_LIMIT":           WithInlineLimit(-1),
		"RONDO_JOIN_TIMEOUT":           WithJoinTimeout(0),
		"RONDO_TRACE":                  WithTrace(filepath.Join(huge, "trace.json")),
		"transport/verbs/ibv":          WithTransport("verbs"),
	} {
		_, err := Init(t.Context(), option)
		require.ErrorIs(t, err, ErrArgument)
		require.ErrorContains(t, err, want)
		err = Run(t.Context(), 2, func(context.Context, *Comm) error { return nil }, option)
		require.ErrorIs(t, err, ErrArgument)
		require.ErrorContains(t, err, want)
	}
}

func TestCardsAreCompared(t *testing.T) {
	for want, odd := range map[string]card{
		`byte order is "" on rank 0, but "big-endian" on rank 2`: {ByteOrder: "big-endian"},
		"RONDO_TRANSPORT": {Transport: "tcp"},
		"RONDO_PROFILE":   {Algorithms: "bcast=chain"},
		"protocol":        {Protocol: "0"},
	} {
		_, err := settle([]card{{}, {}, odd}, 1)
		require.ErrorIs(t, err, ErrMismatch)
		require.ErrorContains(t, err, want)
	}
}

func TestCrowdingCountsEachMachine(t *testing.T) {
	cards := []card{
		{Machine: "a", CPUs: []int{0}}, {Machine: "a", CPUs: []int{1}},
		{Machine: "b", CPUs: []int{0}}, {Machine: "b", CPUs: []int{0}}, {Machine: "b", CPUs: []int{1}},
	}
	elsewhere, alone := terms{crowded: true}, terms{crowded: true, crowdedHere: true}
	sharing := terms{crowded: true, crowdedHere: true, sharesCPU: true}
	for self, want := range []terms{elsewhere, elsewhere, sharing, sharing, alone} {
		got, err := settle(cards, self)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
