package measure

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Table is a header and rows. Its first column is text and the rest are figures.
type Table [][]string

// Text lays the table out for a terminal.
func (t Table) Text() string {
	return t.layout("", "  ", "")
}

// Markdown lays the table out for a document.
func (t Table) Markdown() string {
	escape := strings.NewReplacer(`|`, `\|`, `<`, `&lt;`, `\`, `\\`).Replace
	var escaped Table
	for _, row := range t {
		escaped = append(escaped, nil)
		for _, entry := range row {
			escaped[len(escaped)-1] = append(escaped[len(escaped)-1], escape(entry))
		}
	}
	header, rows, _ := strings.Cut(escaped.layout("| ", " | ", " |"), "\n")
	return header + "\n|---" + strings.Repeat("|--:", len(t[0])-1) + "|\n" + rows
}

func (t Table) layout(left, between, right string) string {
	widths := make([]int, len(t[0]))
	for _, row := range t {
		for i, entry := range row {
			widths[i] = max(widths[i], len([]rune(entry)))
		}
	}
	widths[0] = -widths[0] // flush left
	var text strings.Builder
	for _, row := range t {
		padded := make([]string, len(row))
		for i, entry := range row {
			padded[i] = fmt.Sprintf("%*s", widths[i], entry)
		}
		text.WriteString(strings.TrimRight(left+strings.Join(padded, between)+right, " ") + "\n")
	}
	return text.String()
}

// Figure writes a measurement to three significant digits or as a whole number.
func Figure(v float64) string {
	if v <= 0 {
		return "0"
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(v)))), 64)
}
