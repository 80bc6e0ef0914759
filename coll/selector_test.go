package coll_test

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
)

// profileText must stay readable by every later release.
//
//go:embed testdata/profile-v1.txt
var profileText string

func allreduce(size int, bytes uint64) *coll.Shape {
	return &coll.Shape{Op: coll.Allreduce, Size: size, Elem: 1, Count: bytes, Commutative: true}
}

func TestForce(t *testing.T) {
	var sel, typed coll.Selector
	assert.Equal(t, "defaults", sel.String())
	require.NoError(t, sel.Force("allreduce=ring,reduce_scatter=halving"))
	require.NoError(t, typed.Force("\uFEFF Reduce-Scatter = HALVING ,\tAllReduce=Ring,\r\n"))
	assert.Equal(t, "allreduce=ring,reduce_scatter=halving", typed.String())
	assert.Equal(t, sel.String(), typed.String())

	s := allreduce(8, 8)
	assert.Equal(t, "ring", sel.Select(s).Name)
	s.Commutative = false
	assert.Same(t, new(coll.Selector).Select(s), sel.Select(s), "ring reorders")

	clone := sel.Clone()
	require.NoError(t, clone.Force("allreduce=star"))
	assert.Equal(t, "allreduce=star,reduce_scatter=halving", clone.String())
	assert.Equal(t, typed.String(), sel.String())
}

func TestForceRefuses(t *testing.T) {
	for spec, want := range map[string]string{
		"ring":                        `"ring" is not of the form OPERATION=ALGORITHM`,
		"bcast=chain,allredux=ring":   `unknown operation "allredux": choose from barrier, bcast`,
		"bcast=ring":                  `unknown bcast algorithm "ring": choose from linear, binomial`,
		"bcast=":                      `unknown bcast algorithm ""`,
		"bcast=chain, bcast=binomial": "bcast is given two algorithms, chain and binomial",
	} {
		var sel coll.Selector
		assert.ErrorContains(t, sel.Force(spec), want)
		assert.Equal(t, "defaults", sel.String())
	}
}

func TestProfileSelects(t *testing.T) {
	var sel, defaults coll.Selector
	require.NoError(t, sel.LoadProfile([]byte(profileText)))
	assert.Equal(t, "doubling", sel.Select(allreduce(8, 4096)).Name)
	assert.Equal(t, "rabenseifner", sel.Select(allreduce(8, 4097)).Name)

	otherFabric, ordered := allreduce(8, 4097), allreduce(8, 4097)
	otherFabric.Fabric, ordered.Commutative = coll.InfiniBand, false
	for _, s := range []*coll.Shape{allreduce(9, 4097), otherFabric, ordered} {
		assert.Same(t, defaults.Select(s), sel.Select(s))
		assert.NotEqual(t, "rabenseifner", sel.Select(s).Name)
	}
	require.NoError(t, sel.Force("allreduce=star"))
	assert.Equal(t, "star", sel.Select(allreduce(8, 4096)).Name)
}

func TestProfileRoundTrip(t *testing.T) {
	var p coll.Profile
	require.NoError(t, p.UnmarshalText([]byte(profileText)))
	assert.Equal(t, coll.Rule{
		Algorithm: find(t, "bcast/chain"), Fabric: coll.Ethernet,
		Ranks: coll.Range{Min: 2, Max: 64}, Bytes: coll.Range{Min: 1 << 20, Max: coll.Unbounded},
	}, p.Rules[2])
	p.Comment = "8 ranks on one host"
	text, err := p.MarshalText()
	require.NoError(t, err)
	assert.Equal(t, profileText, string(text))

	p.Comment = "one\rbarrier shm 1- 0- star\nthree"
	text, err = p.MarshalText()
	require.NoError(t, err)
	require.NoError(t, p.UnmarshalText(text))
	assert.Len(t, p.Rules, 3, "a comment stays a comment")
}

func TestProfileAsPeopleTypeIt(t *testing.T) {
	canonical := func(text string) string {
		var sel coll.Selector
		require.NoError(t, sel.LoadProfile([]byte(text)))
		return sel.String()
	}
	want := canonical(profileText)
	for _, text := range []string{
		"\uFEFF" + strings.ReplaceAll(profileText, "\n", "\r\n"),
		strings.ReplaceAll(profileText, "\n", "\r"),
		strings.ToUpper(profileText),
		strings.ReplaceAll(profileText, " ", "\t\u00a0"),
		"# first\n\n" + strings.ReplaceAll(profileText, "\n", " # why\n  "),
		strings.TrimSpace(profileText),
	} {
		assert.Equal(t, want, canonical(text), "%q", text)
	}
	assert.NotEqual(t, want, canonical(strings.Replace(profileText, "4097", "4098", 1)))
}

func TestProfileRefuses(t *testing.T) {
	const header = "rondo-profile 1\r\n"
	for text, want := range map[string]string{
		"# nothing":                             "profile is empty",
		"bcast shm 2 0- chain":                  `line 1: a profile is UTF-8 text that starts with "rondo-profile 1"`,
		"rondo-profile 2":                       "version 2 is newer",
		header + "bcast shm 2 chain":            "line 2: a rule has 5 fields",
		header + "\nbcast wifi 2 0- chain":      `line 3: unknown fabric "wifi"`,
		header + "bcast shm 2 0- ring":          `unknown bcast algorithm "ring"`,
		header + "bcast shm 8-2 0- chain":       `ranks "8-2" is not a number or a rising range`,
		header + "bcast shm 2 0-4K chain":       `bytes "0-4K" is not`,
		header + strings.Repeat("#\n", 600_000): "longer than the limit",
	} {
		var sel coll.Selector
		assert.ErrorContains(t, sel.LoadProfile([]byte(text)), want)
		assert.Equal(t, "defaults", sel.String())
	}
}
