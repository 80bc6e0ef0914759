package results

import (
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/workload/measure"
)

// sample's speed-ups are 2 against a in the first cell, and 0.5 against b in the second.
func sample() []*Race {
	return []*Race{{
		Name: "sample", Title: "<b> & co", Rondos: []string{"rondo"}, Peers: []string{"a", "b"},
		Goals: []Goal{{Mean: 0.9, Worst: 1}, {Peer: "a", Mean: 3, Worst: 2}},
		Cells: []Cell{
			{measure.Cell{Op: "bcast", Bytes: 8}, 2, map[string][]float64{"rondo": {1, 4, 10}, "a": {2, 100, 20}, "b": {3, 12, 30}}},
			{measure.Cell{Op: "bcast", Bytes: 4096}, 2, map[string][]float64{"rondo": {2, 2, 2}, "a": {16, 16, 16}, "b": {1, 1, 1}}},
		},
	}}
}

func TestSummaryUsesPerTurnRatiosAndTheFastestPeerOfEachCell(t *testing.T) {
	assert.Equal(t, measure.Table{
		{"<b> & co", "fastest peer", "1.00x", "0.9x", "0.50x", "1x", "bcast 4 KiB", "missed"},
		{"<b> & co", "a", "4.00x", "3x", "2.00x", "2x", "bcast 8 B", "met"},
	}, Summary(sample())[1:])
}

func TestLoad(t *testing.T) {
	path, races := filepath.Join(t.TempDir(), "races.json"), sample()
	require.NoError(t, Save(path, races))
	loaded, err := Load(path, path)
	require.NoError(t, err)
	assert.Equal(t, races, loaded)

	delete(races[0].Cells[1].Nanos, "b")
	require.NoError(t, Save(path, races))
	_, err = Load(path)
	assert.ErrorContains(t, err, "lacks times for b")
}

func TestPlotShowsLossesAndKeepsTextAsText(t *testing.T) {
	svg, err := Plot(sample())
	require.NoError(t, err)
	var parsed struct {
		Text []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal(svg, &parsed))
	assert.Subset(t, parsed.Text, []string{"<b> & co", "1.00x, slower in 1 of 2"})
	assert.Equal(t, 1, strings.Count(string(svg), lost))
}
