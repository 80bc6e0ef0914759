// Package results stores a race's timings and turns them into speed-ups,
// tables and a plot.
package results

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/rondo-hpc/rondo/internal/workload/measure"
)

// A Race is everything that one race measured.
type Race struct {
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Machine string   `json:"machine"`
	Altered bool     `json:"altered,omitempty"` // flags changed its cells, peers or method
	Rondos  []string `json:"rondos"`            // the first is the one that the goals are for
	Peers   []string `json:"peers"`
	Goals   []Goal   `json:"goals"`
	Cells   []Cell   `json:"cells"`
	// Restless is the share of a CPU that each contender used outside its own slices.
	Restless map[string]float64 `json:"restless"`
}

// A Cell holds each contender's nanoseconds per operation, turn by turn.
type Cell struct {
	measure.Cell
	Ranks int                  `json:"ranks"`
	Nanos map[string][]float64 `json:"nanos"`
}

// A Goal is the least speed-up that a race should show. Zero asks for nothing.
type Goal struct {
	Peer   string  `json:"peer,omitempty"` // empty: the fastest in each cell
	Mean   float64 `json:"mean"`
	Worst  float64 `json:"worst"`
	EachOp bool    `json:"each_op,omitempty"` // Mean applies to every operation at every rank count
}

// Speedup is the median over turns of how many times faster ours was than a
// rival, for the rival against which that is least.
func (c Cell) Speedup(ours string, rivals ...string) (speedup float64, rival string) {
	for _, name := range rivals {
		if s := measure.Median(measure.Ratios(c.Nanos[ours], c.Nanos[name])); rival == "" || s < speedup {
			speedup, rival = s, name
		}
	}
	return speedup, rival
}

// A contest compares one contender with its fastest rival in each cell.
type contest struct {
	ours   string
	rivals []string
	goal   Goal
}

func (c contest) against() string {
	if len(c.rivals) > 1 {
		return "fastest peer"
	}
	return c.rivals[0]
}

// contests returns the goals whose peers took part, for one of the Rondos.
func (r *Race) contests(ours string) []contest {
	var list []contest
	for _, goal := range r.Goals {
		switch {
		case goal.Peer == "" && len(r.Peers) > 0:
			list = append(list, contest{ours, r.Peers, goal})
		case slices.Contains(r.Peers, goal.Peer):
			list = append(list, contest{ours, []string{goal.Peer}, goal})
		}
	}
	return list
}

// A score summarises a contest over some cells.
type score struct {
	speedups    []float64
	mean, worst float64
	worstCell   Cell
}

func (c contest) score(cells []Cell) score {
	var s score
	for i, cell := range cells {
		speedup, _ := cell.Speedup(c.ours, c.rivals...)
		s.speedups = append(s.speedups, speedup)
		if i == 0 || speedup < s.worst {
			s.worst, s.worstCell = speedup, cell
		}
	}
	s.mean = measure.GeoMean(s.speedups)
	return s
}

// met reports whether a contest reached its goal.
func (c contest) met(cells []Cell) bool {
	groups := [][]Cell{cells}
	if c.goal.EachOp {
		groups = byOp(cells)
	}
	return !slices.ContainsFunc(groups, func(group []Cell) bool {
		s := c.score(group)
		return s.mean < c.goal.Mean || s.worst < c.goal.Worst
	})
}

func byOp(cells []Cell) [][]Cell {
	return split(cells, func(a, b Cell) bool { return a.Op == b.Op && a.Ranks == b.Ranks })
}

func byRanks(cells []Cell) [][]Cell {
	return split(cells, func(a, b Cell) bool { return a.Ranks == b.Ranks })
}

// split cuts cells into runs that belong together.
func split(cells []Cell, together func(a, b Cell) bool) [][]Cell {
	var runs [][]Cell
	for i, cell := range cells {
		if i == 0 || !together(cells[i-1], cell) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], cell)
	}
	return runs
}

// label names a cell within its race.
func (r *Race) label(c Cell) string {
	if len(byRanks(r.Cells)) > 1 {
		return fmt.Sprintf("%s, %d ranks", c, c.Ranks)
	}
	return c.String()
}

// Save writes races as JSON.
func Save(path string, races []*Race) error {
	text, err := json.Marshal(races)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o666)
}

// Load reads files that Save wrote. A race replaces an earlier one of its name.
func Load(paths ...string) ([]*Race, error) {
	var races []*Race
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var saved []*Race
		if err := json.Unmarshal(text, &saved); err != nil {
			return nil, fmt.Errorf("%s holds no race results: %w", path, err)
		}
		for _, race := range saved {
			if err := race.validate(); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			if i := slices.IndexFunc(races, func(r *Race) bool { return r.Name == race.Name }); i >= 0 {
				races[i] = race
			} else {
				races = append(races, race)
			}
		}
	}
	return races, nil
}

func (r *Race) validate() error {
	if r == nil || len(r.Rondos) == 0 || len(r.Cells) == 0 {
		return fmt.Errorf("a race has no contenders or no cells")
	}
	for _, cell := range r.Cells {
		for _, name := range slices.Concat(r.Rondos, r.Peers) {
			nanos := cell.Nanos[name]
			if len(nanos) == 0 || len(nanos) != len(cell.Nanos[r.Rondos[0]]) || slices.Min(nanos) <= 0 {
				return fmt.Errorf("race %s lacks times for %s in cell %s", r.Name, name, cell)
			}
		}
	}
	return nil
}
