package results

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"math"
)

// The plot's layout, in pixels.
const (
	plotWidth           = 940
	axisLeft, axisRight = 250.0, 640.0
	rowsTop, rowHeight  = 104, 42
)

const (
	ink, faint = "#1f2328", "#59636e"
	won, lost  = "#0969da", "#cf222e"
)

// Plot draws a row for each goal of each race, with a dot for every cell on a
// logarithmic axis. It has its own background, so it reads on any page.
func Plot(races []*Race) ([]byte, error) {
	type row struct {
		*Race
		contest
		score
	}
	var rows []row
	low, high := -1.0, 2.0 // the axis, as powers of two
	for _, r := range races {
		for _, c := range r.contests(r.Rondos[0]) {
			s := c.score(r.Cells)
			rows = append(rows, row{r, c, s})
			for _, speedup := range s.speedups {
				low, high = min(low, math.Floor(math.Log2(speedup))), max(high, math.Ceil(math.Log2(speedup)))
			}
		}
	}
	if len(rows) == 0 {
		return nil, errors.New("nothing to plot: no race had a peer")
	}
	x := func(speedup float64) float64 {
		return axisLeft + (axisRight-axisLeft)*(math.Log2(speedup)-low)/(high-low)
	}
	var svg bytes.Buffer
	text := func(x float64, y int, colour, style, words string) {
		fmt.Fprintf(&svg, "<text x='%.0f' y='%d' fill='%s' %s>%s</text>\n", x, y, colour, style, html.EscapeString(words))
	}
	line := func(x float64, top, bottom int, colour string, width int) {
		fmt.Fprintf(&svg, "<path d='M%.1f %dV%d' stroke='%s' stroke-width='%d'/>\n", x, top, bottom, colour, width)
	}
	const small, bold = "font-size='11'", "font-weight='bold'"
	bottom := rowsTop + rowHeight*len(rows)
	fmt.Fprintf(&svg, "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' font-size='13'>\n", plotWidth, bottom+36)
	svg.WriteString("<rect width='100%' height='100%' rx='8' fill='#fff'/>\n")
	text(20, 32, ink, bold+" font-size='18'", "How many times faster Rondo is")
	text(20, 54, faint, "", "Each dot is one operation at one size, and is red where Rondo is slower. The bar is the geometric mean.")
	fmt.Fprintf(&svg, "<rect x='%.0f' y='%d' width='%.1f' height='%d' fill='#ffebe9'/>\n", axisLeft, rowsTop-8, x(1)-axisLeft, bottom-rowsTop+8)
	for power := low; power <= high; power++ {
		at := math.Exp2(power)
		label := fmt.Sprintf("%gx", at)
		if power < 0 {
			label = fmt.Sprintf("1/%g", 1/at)
		}
		line(x(at), rowsTop-8, bottom, "#d1d9e0", 1)
		text(x(at), rowsTop-14, faint, small+" text-anchor='middle'", label)
	}
	line(x(1), rowsTop-8, bottom, faint, 1)
	for i, r := range rows {
		y := rowsTop + rowHeight*i
		against := "against " + r.against()
		if r.Altered {
			against += ", altered by flags"
		}
		text(20, y+16, ink, "", r.Title)
		text(20, y+30, faint, small, against)
		losses := 0
		for j, speedup := range r.speedups {
			colour := won
			if speedup < 1 {
				colour = lost
				losses++
			}
			fmt.Fprintf(&svg, "<circle cx='%.1f' cy='%d' r='3.5' fill='%s' fill-opacity='.6'/>\n", x(speedup), y+10+j%5*4, colour)
		}
		line(x(r.mean), y+3, y+33, ink, 3)
		text(axisRight+16, y+16, ink, bold, fmt.Sprintf("%s, slower in %d of %d", times(r.mean), losses, len(r.speedups)))
		text(axisRight+16, y+30, faint, "font-size='10'", fmt.Sprintf("worst %s: %s", times(r.worst), r.label(r.worstCell)))
	}
	text(20, bottom+22, faint, small, "Measured on "+rows[0].Machine)
	svg.WriteString("</svg>\n")
	return svg.Bytes(), nil
}
