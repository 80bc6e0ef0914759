package coll

import (
	"fmt"
	"strings"
)

// A Selector picks algorithms: a forced one, else its profile's, else the default. One that does not support a shape
// yields to the next. The zero value picks the defaults.
type Selector struct {
	forced  [NumOps]*Algorithm
	profile Profile
}

// Select returns the algorithm for s. It reads only what all ranks share, and does not allocate.
func (sel *Selector) Select(s *Shape) *Algorithm {
	if a := sel.forced[s.Op]; a != nil && a.Supports(s) {
		return a
	}
	if a := sel.profile.lookup(s); a != nil {
		return a
	}
	return byDefault(s)
}

// Force adds choices such as "allreduce=ring, bcast=binomial". After an error, sel is unchanged.
func (sel *Selector) Force(spec string) error {
	var chosen [NumOps]*Algorithm
	for choice := range strings.SplitSeq(spec, ",") {
		if choice = strings.TrimFunc(choice, isBlank); choice == "" {
			continue
		}
		opName, name, ok := strings.Cut(choice, "=")
		if !ok {
			return fmt.Errorf("algorithm choice %.64q is not of the form OPERATION=ALGORITHM", choice)
		}
		a, err := findByNames(opName, name)
		if err != nil {
			return err
		}
		if earlier := chosen[a.Op]; earlier != nil && earlier != a {
			return fmt.Errorf("%v is given two algorithms, %s and %s", a.Op, earlier.Name, a.Name)
		}
		chosen[a.Op] = a
	}
	for op, a := range chosen {
		if a != nil {
			sel.forced[op] = a
		}
	}
	return nil
}

func findByNames(opName, name string) (*Algorithm, error) {
	op, err := ParseOp(opName)
	if err != nil {
		return nil, err
	}
	return Find(op, name)
}

// LoadProfile replaces sel's profile with the one in text. After an error, sel is unchanged.
func (sel *Selector) LoadProfile(text []byte) error { return sel.profile.UnmarshalText(text) }

// Clone returns a selector that can be changed without changing sel.
func (sel *Selector) Clone() *Selector {
	clone := *sel // rules are replaced, never modified
	return &clone
}

// String returns one line that is equal for selectors with the same settings, however those were typed.
func (sel *Selector) String() string {
	var parts []string
	for _, a := range sel.forced {
		if a != nil {
			parts = append(parts, a.Op.String()+"="+a.Name)
		}
	}
	if n := len(sel.profile.Rules); n > 0 {
		parts = append(parts, fmt.Sprintf("profile %016x of %d rules", sel.profile.digest(), n))
	}
	if parts == nil {
		return "defaults"
	}
	return strings.Join(parts, ",")
}
