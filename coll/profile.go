package coll

import (
	"bytes"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

const (
	profileMagic   = "rondo-profile"
	profileVersion = 1

	// MaxProfileBytes is the length of the longest profile that is read.
	MaxProfileBytes = 1 << 20
)

// A Profile overrides the default selection: the first rule that matches a shape, with an algorithm that supports
// it, decides. docs/algorithms.md specifies its text form.
type Profile struct {
	// Comment is written at the top, and is not read back.
	Comment string
	Rules   []Rule
}

// A Rule picks an algorithm for the calls of its operation that lie in both ranges.
type Rule struct {
	Algorithm *Algorithm
	Fabric    Fabric
	Ranks     Range
	Bytes     Range // of [Shape.Bytes]
}

// A Range is the numbers from Min to Max, both included.
type Range struct{ Min, Max uint64 }

// Unbounded is the Max of a range that has no upper end.
const Unbounded uint64 = math.MaxUint64

func (r Range) contains(n uint64) bool { return r.Min <= n && n <= r.Max }

func (r Range) String() string {
	switch r.Max {
	case Unbounded:
		return fmt.Sprintf("%d-", r.Min)
	case r.Min:
		return strconv.FormatUint(r.Min, 10)
	}
	return fmt.Sprintf("%d-%d", r.Min, r.Max)
}

func (r Rule) String() string {
	return fmt.Sprintf("%v\t%v\t%v\t%v\t%s", r.Algorithm.Op, r.Fabric, r.Ranks, r.Bytes, r.Algorithm.Name)
}

// lookup returns the profile's algorithm for s, or nil.
func (p *Profile) lookup(s *Shape) *Algorithm {
	for i := range p.Rules {
		r := &p.Rules[i]
		if r.Algorithm.Op == s.Op && r.Fabric == s.Fabric && r.Ranks.contains(uint64(s.Size)) &&
			r.Bytes.contains(s.Bytes()) && r.Algorithm.Supports(s) {
			return r.Algorithm
		}
	}
	return nil
}

func (p *Profile) digest() uint64 {
	h := fnv.New64a()
	for _, r := range p.Rules {
		fmt.Fprintln(h, r)
	}
	return h.Sum64()
}

// MarshalText returns the profile as a table that people can read and edit.
func (p *Profile) MarshalText() ([]byte, error) {
	var text bytes.Buffer
	fmt.Fprintln(&text, profileMagic, profileVersion)
	for line := range strings.FieldsFuncSeq(p.Comment, isLineEnd) {
		fmt.Fprintln(&text, "#", line)
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n# operation\tfabric\tranks\tbytes\talgorithm")
	for _, r := range p.Rules {
		fmt.Fprintln(table, r)
	}
	err := table.Flush()
	return text.Bytes(), err
}

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

// UnmarshalText reads a profile. After an error, p is unchanged.
func (p *Profile) UnmarshalText(text []byte) error {
	if len(text) > MaxProfileBytes {
		return fmt.Errorf("profile is longer than the limit of %d bytes", MaxProfileBytes)
	}
	var rules []Rule
	started := false
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	for i, line := range strings.Split(lines, "\n") {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.FieldsFunc(line, isBlank)
		var err error
		switch {
		case len(fields) == 0:
		case !started:
			started, err = true, checkProfileHeader(fields)
		default:
			var r Rule
			r, err = parseRule(fields)
			rules = append(rules, r)
		}
		if err != nil {
			return fmt.Errorf("profile line %d: %w", i+1, err)
		}
	}
	if !started {
		return errors.New("profile is empty")
	}
	*p = Profile{Rules: rules}
	return nil
}

func checkProfileHeader(fields []string) error {
	if len(fields) == 2 && bare(fields[0]) == bare(profileMagic) {
		switch version, _ := strconv.Atoi(fields[1]); {
		case version > profileVersion:
			return fmt.Errorf("version %d is newer than this release of Rondo, which reads version %d", version, profileVersion)
		case version > 0:
			return nil
		}
	}
	return fmt.Errorf("a profile is UTF-8 text that starts with \"%s %d\"", profileMagic, profileVersion)
}

func parseRule(fields []string) (r Rule, err error) {
	if len(fields) != 5 {
		return r, fmt.Errorf("a rule has 5 fields (operation, fabric, ranks, bytes, algorithm), not %d", len(fields))
	}
	if r.Algorithm, err = findByNames(fields[0], fields[4]); err != nil {
		return r, err
	}
	if r.Fabric, err = ParseFabric(fields[1]); err != nil {
		return r, err
	}
	if r.Ranks, err = parseRange("ranks", fields[2]); err != nil {
		return r, err
	}
	r.Bytes, err = parseRange("bytes", fields[3])
	return r, err
}

func parseRange(what, text string) (r Range, err error) {
	first, last, dash := strings.Cut(text, "-")
	r.Min, err = strconv.ParseUint(first, 10, 64)
	switch {
	case err != nil:
	case !dash:
		r.Max = r.Min
	case last == "":
		r.Max = Unbounded
	default:
		r.Max, err = strconv.ParseUint(last, 10, 64)
	}
	if err != nil || r.Min > r.Max {
		return r, fmt.Errorf("%s %.64q is not a number or a rising range, such as 4, 2-8 or 1024-", what, text)
	}
	return r, nil
}
