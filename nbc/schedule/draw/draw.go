// Package draw pictures a job's schedules as SVG: ranks are lanes, rounds are
// bars along them, and messages are arrows. Pointing at a bar shows its steps.
package draw

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

// The largest job that SVG draws.
const (
	MaxRanks = 256
	MaxSteps = 1 << 15
)

// Lengths in pixels.
const (
	margin      = 16
	gutter      = 76 // left of the first column, for the ranks' names
	heading     = 92 // above the first lane
	laneHeight  = 48
	barHeight   = 16
	columnWidth = 150
	legendWidth = 520
	titleGlyph  = 10 // a generous average
)

const (
	ink        = "#1f2328"
	faint      = "#59636e"
	plainColor = "#0969da"
	mergeColor = "#d1570a"
)

// SVG draws a job, which must pass check.Job. It writes nothing if it does not.
func SVG(w io.Writer, job []*schedule.Schedule) error {
	if len(job) > MaxRanks {
		return fmt.Errorf("cannot draw %d ranks; the most is %d", len(job), MaxRanks)
	}
	p := picture{Writer: bufio.NewWriter(w)}
	if err := p.load(job); err != nil {
		return err
	}
	title := fmt.Sprintf("%s on %s", job[0].Header().Name, count(len(job), "rank"))
	width := max(gutter+p.columns*columnWidth+margin, legendWidth, 2*margin+titleGlyph*utf8.RuneCountInString(title))
	height := laneY(len(job)-1) + barHeight/2 + margin
	p.printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="%s">`, width, height, ink)
	p.printf(`<rect width="100%%" height="100%%" fill="white"/>`)
	p.printf(`<text x="%d" y="26" font-size="16" font-weight="bold">%s</text>`, margin, escape(title))
	p.legend()
	p.columnHeadings(height)
	for rank := range job {
		p.lane(rank)
	}
	for _, m := range p.messages {
		p.message(m)
	}
	for rank := range job {
		p.labels(rank)
	}
	p.printf(`</svg>`)
	return p.Flush()
}

type picture struct {
	*bufio.Writer // keeps the first error for Flush
	*layout
	steps    [][][]schedule.Step // by rank and round
	messages []check.Message
}

func (p *picture) load(job []*schedule.Schedule) (err error) {
	p.steps = make([][][]schedule.Step, len(job))
	rounds := make([]int, len(job))
	total := 0
	for rank, s := range job {
		if s == nil {
			break // for the checker to report
		}
		var round []schedule.Step
		for step := s.First(); step.Kind() != schedule.End; step = step.Next() {
			if step.Kind() == schedule.EndRound {
				p.steps[rank], round = append(p.steps[rank], round), nil
				continue
			}
			if total++; total > MaxSteps {
				return fmt.Errorf("cannot draw more than %d steps", MaxSteps)
			}
			round = append(round, step)
		}
		rounds[rank] = s.Rounds()
	}
	if err := check.Job(job, nil); err != nil {
		return err
	}
	p.messages, err = check.Messages(job)
	p.layout = newLayout(rounds, p.messages)
	return err
}

func (p *picture) printf(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func laneY(rank int) int     { return heading + rank*laneHeight }
func columnX(column int) int { return gutter + column*columnWidth }

func (p *picture) legend() {
	const y = 44
	p.bar(margin, margin+26, y, "")
	p.printf(`<text x="%d" y="%d" fill="%s">round, with local steps</text>`, margin+32, y+4, faint)
	p.arrow(202, y, 228, y, plainColor, "")
	p.printf(`<text x="234" y="%d" fill="%s">message</text>`, y+4, faint)
	p.arrow(304, y, 330, y, mergeColor, "")
	p.printf(`<text x="336" y="%d" fill="%s">message reduced on arrival</text>`, y+4, faint)
}

// columnHeadings shades alternate columns and gives each the lengths of its messages.
func (p *picture) columnHeadings(height int) {
	const top = heading - 32
	lengths := make([][]uint64, p.columns)
	for _, m := range p.messages {
		lengths[p.column(m)] = append(lengths[p.column(m)], m.Len)
	}
	for column, all := range lengths {
		if column%2 == 0 {
			p.printf(`<rect x="%d" y="%d" width="%d" height="%d" fill="#f6f8fa"/>`, columnX(column), top, columnWidth, height-top-margin/2)
		}
		if len(all) == 0 {
			continue
		}
		label := formatBytes(slices.Min(all))
		if most := formatBytes(slices.Max(all)); most != label {
			label += " to " + most
		}
		p.printf(`<text x="%d" y="%d" text-anchor="middle" font-size="11" fill="%s">%d × %s</text>`, columnX(column)+columnWidth/2, top+15, faint, len(all), label)
	}
}

func (p *picture) lane(rank int) {
	y := laneY(rank)
	p.printf(`<text x="%d" y="%d">rank %d</text>`, margin, y+4, rank)
	p.printf(`<path d="M%d %dH%d" stroke="#d1d9e0"/>`, gutter, y, columnX(p.columns))
	for round, steps := range p.steps[rank] {
		tip := []string{fmt.Sprintf("rank %d, round %d", rank, round)}
		for _, step := range steps {
			tip = append(tip, step.String())
		}
		p.bar(columnX(p.starts[rank][round])+3, columnX(p.starts[rank][round+1])-3, y, strings.Join(tip, "\n"))
	}
}

// labels go on last, with a halo, as arrows pass over the bars.
func (p *picture) labels(rank int) {
	for round, steps := range p.steps[rank] {
		var kinds [schedule.End]int
		for _, step := range steps {
			kinds[step.Kind()]++
		}
		label := fmt.Sprint(round)
		for _, kind := range []schedule.Kind{schedule.Copy, schedule.Reduce} {
			if n := kinds[kind]; n == 1 {
				label += fmt.Sprintf(" · %v", kind)
			} else if n > 1 {
				label += fmt.Sprintf(" · %v ×%d", kind, n)
			}
		}
		p.printf(`<text x="%d" y="%d" font-size="10" stroke="#e6eaef" stroke-width="3" paint-order="stroke" pointer-events="none">%s</text>`,
			columnX(p.starts[rank][round])+9, laneY(rank)+4, label)
	}
}

func (p *picture) bar(left, right, y int, tip string) {
	p.printf(`<rect x="%d" y="%d" width="%d" height="%d" rx="5" fill="#e6eaef" stroke="#afb8c1">%s</rect>`,
		left, y-barHeight/2, right-left, barHeight, tooltip(tip))
}

func (p *picture) message(m check.Message) {
	edge, color := barHeight/2, plainColor
	if m.Recv.Rank < m.Send.Rank {
		edge = -edge
	}
	if m.Reduced {
		color = mergeColor
	}
	x := columnX(p.column(m))
	p.arrow(x+16, laneY(m.Send.Rank)+edge, x+columnWidth-16, laneY(m.Recv.Rank)-edge, color,
		fmt.Sprintf("%d bytes, tag %d\nfrom %v\nto %v", m.Len, m.Tag, m.Send, m.Recv))
}

func (p *picture) arrow(x0, y0, x1, y1 int, color, tip string) {
	dx, dy := float64(x1-x0), float64(y1-y0)
	p.printf(`<path transform="translate(%d %d) rotate(%.2f)" d="M%.1f 0H-7l-1 -2.6L-1.5 0L-8 2.6L-7 0" fill="%s" stroke="%[5]s" stroke-width="1.3">%s</path>`,
		x1, y1, math.Atan2(dy, dx)*180/math.Pi, -math.Hypot(dx, dy), color, tooltip(tip))
}

func tooltip(text string) string {
	if text == "" {
		return ""
	}
	return "<title>" + escape(text) + "</title>"
}

func escape(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // a strings.Builder cannot fail
	return escaped.String()
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func formatBytes(n uint64) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", size), ".0") + " " + units[0]
}
