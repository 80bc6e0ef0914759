package results

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rondo-hpc/rondo/internal/workload/measure"
)

// A contender that uses more of a CPU than this while it should sleep slows the others.
const restlessLimit = 0.02

// A Layout turns a table into text.
type Layout func(measure.Table) string

// Report returns a race's times, speed-ups and verdicts.
func (r *Race) Report(layout Layout) string {
	parts := []string{fmt.Sprintf("### %s\n\nMicroseconds per operation on %s.\n", r.heading(), r.Machine), layout(r.times())}
	if verdicts := r.verdicts(); len(verdicts) > 1 {
		parts = append(parts, layout(verdicts))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Restless)) {
		if share := r.Restless[name]; share > restlessLimit {
			parts = append(parts, fmt.Sprintf("Warning: %s used %.1f%% of a CPU during the others' slices.\n", name, 100*share))
		}
	}
	return strings.Join(parts, "\n")
}

// Summary returns one line for each goal of each race.
func Summary(races []*Race) measure.Table {
	table := measure.Table{verdictHeader("Race")}
	for _, r := range races {
		for _, c := range r.contests(r.Rondos[0]) {
			table = append(table, r.verdict(r.heading(), c, r.Cells))
		}
	}
	return table
}

func (r *Race) heading() string {
	if r.Altered {
		return r.Title + " (altered by flags)"
	}
	return r.Title
}

// variants compares each further Rondo with the first.
func (r *Race) variants() []contest {
	var list []contest
	for _, name := range r.Rondos[1:] {
		list = append(list, contest{ours: name, rivals: r.Rondos[:1]})
	}
	return list
}

func (r *Race) times() measure.Table {
	names := slices.Concat(r.Rondos, r.Peers)
	contests := append(r.contests(r.Rondos[0]), r.variants()...)
	header := append([]string{"Cell"}, names...)
	for _, c := range contests {
		if c.ours == r.Rondos[0] {
			header = append(header, "vs "+c.against())
		} else {
			header = append(header, c.ours+" vs "+c.against())
		}
	}
	table := measure.Table{header}
	for _, cell := range r.Cells {
		row := []string{r.label(cell)}
		for _, name := range names {
			row = append(row, measure.Figure(measure.Median(cell.Nanos[name])/1000))
		}
		for _, c := range contests {
			speedup, rival := cell.Speedup(c.ours, c.rivals...)
			entry := times(speedup)
			if len(c.rivals) > 1 {
				entry = rival + " " + entry
			}
			row = append(row, entry)
		}
		table = append(table, row)
	}
	return table
}

func (r *Race) verdicts() measure.Table {
	table := measure.Table{verdictHeader("Speed-up of")}
	for _, ours := range r.Rondos {
		for _, c := range r.contests(ours) {
			table = append(table, r.verdict(ours, c, r.Cells))
			if c.goal.EachOp {
				for _, group := range byOp(r.Cells) {
					whole := Cell{Cell: measure.Cell{Op: group[0].Op}, Ranks: group[0].Ranks}
					table = append(table, r.verdict(ours+": "+r.label(whole), c, group))
				}
			} else if groups := byRanks(r.Cells); len(groups) > 1 {
				for _, group := range groups {
					table = append(table, r.verdict(fmt.Sprintf("%s: %d ranks", ours, group[0].Ranks), c, group))
				}
			}
		}
	}
	for _, c := range r.variants() {
		table = append(table, r.verdict(c.ours, c, r.Cells))
	}
	return table
}

func verdictHeader(first string) []string {
	return []string{first, "Against", "Mean", "Goal", "Worst", "Goal", "Worst cell", "Goals"}
}

func (r *Race) verdict(name string, c contest, cells []Cell) []string {
	goal := func(least float64) string {
		if least == 0 {
			return ""
		}
		return fmt.Sprintf("%gx", least)
	}
	outcome := "missed"
	if c.goal.Mean == 0 && c.goal.Worst == 0 {
		outcome = ""
	} else if c.met(cells) {
		outcome = "met"
	}
	s := c.score(cells)
	return []string{name, c.against(), times(s.mean), goal(c.goal.Mean), times(s.worst), goal(c.goal.Worst), r.label(s.worstCell), outcome}
}

// times rounds down, so that a loss or a missed goal never reads as a tie.
func times(speedup float64) string {
	return fmt.Sprintf("%.2fx", math.Floor(speedup*100+1e-9)/100)
}
