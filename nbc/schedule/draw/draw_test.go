package draw

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

func parse(t *testing.T, text string) []*schedule.Schedule {
	job, err := schedule.Parse([]byte(strings.ReplaceAll(text, ";", "\n")))
	require.NoError(t, err)
	return job
}

const chain = `ranks 3;elem 8
	rank 0;send b0[0:2048] to 1
	rank 1;recv b0[0:2048] from 0;round;send b0[0:8] to 2
	rank 2;reduce b0[0:8] = b0[0:8] op from 1;round;copy b1[0:8] = b0[0:8]`

func TestARoundLastsUntilItsMessagesCanMove(t *testing.T) {
	var p picture
	require.NoError(t, p.load(parse(t, chain)))
	require.Equal(t, [][]int{{0, 1}, {0, 1, 2}, {0, 2, 3}}, p.starts)
	require.Equal(t, []int{0, 1}, []int{p.column(p.messages[0]), p.column(p.messages[1])})
}

func TestPictureIsXMLWhateverTheName(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, SVG(&out, parse(t, `schedule "</text><b>%d&\x00\xff";`+chain)))
	var svg struct {
		Texts  []string `xml:"text"`
		Arrows []string `xml:"path>title"`
	}
	require.NoError(t, xml.Unmarshal(out.Bytes(), &svg))
	require.Subset(t, svg.Texts, []string{"</text><b>%d&\uFFFD\uFFFD on 3 ranks", "rank 2", "1 × 2 KiB", "1 · copy"})
	require.Len(t, svg.Arrows, 2)
	require.Equal(t, "8 bytes, tag 0\nfrom rank 1, round 1, step 0\nto rank 2, round 0, step 0", svg.Arrows[1])
}

func TestNothingIsDrawnOfABadOrHugeJob(t *testing.T) {
	var out bytes.Buffer
	require.ErrorIs(t, SVG(&out, nil), check.ErrJob)
	require.ErrorIs(t, SVG(&out, parse(t, "ranks 2;rank 1")), check.ErrJob)
	require.ErrorIs(t, SVG(&out, parse(t, "ranks 2;rank 0;send b0[0:0] to 1;rank 1")), check.ErrUnmatched)
	require.ErrorContains(t, SVG(&out, parse(t, "ranks 257;rank 0")), "the most is 256")
	require.Zero(t, out.Len())
}
