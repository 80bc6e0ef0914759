//go:build linux

package main

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rondo-hpc/rondo/internal/workload/measure"
)

const maxRanks = 1024

// options are the flags that change what races run.
type options struct {
	ops, sizes, peers string
	ranks             []int
	also              []string
	turns             int
	slice             time.Duration
	cpuProfile        string
}

// altered reports whether results would no longer be those of the named race.
func (o options) altered() bool {
	return o.ops+o.sizes+o.peers+o.cpuProfile != "" || len(o.ranks) > 0 || o.turns < measure.Turns || o.slice != measure.Slice
}

// apply replaces a race's cells and peers with those that the flags name.
func (o options) apply(r race) (race, error) {
	ops, opsErr := measure.ParseOps(o.ops)
	sizes, sizesErr := measure.ParseSizes(o.sizes)
	if err := errors.Join(opsErr, sizesErr); err != nil {
		return r, err
	}
	if len(ops) > 0 {
		r.ops = ops
	}
	if len(sizes) > 0 {
		r.sizes = sizes
	}
	if len(o.ranks) > 0 {
		if slices.Min(o.ranks) < 2 || slices.Max(o.ranks) > maxRanks {
			return r, fmt.Errorf("--ranks must be from 2 to %d", maxRanks)
		}
		r.ranks = o.ranks
	}
	if o.peers == "" {
		return r, nil
	}
	r.peers = nil
	for _, name := range strings.Fields(strings.ToLower(strings.ReplaceAll(o.peers, ",", " "))) {
		switch {
		case name == "none" || slices.Contains(r.peers, name):
		case name == plainCall || peerLibraries[name] != nil:
			r.peers = append(r.peers, name)
		default:
			return r, fmt.Errorf("unknown peer %q: choose from none, %s, %s", name, plainCall, strings.Join(slices.Sorted(maps.Keys(peerLibraries)), ", "))
		}
	}
	return r, nil
}

func (o options) referee(w workshop) (referee, error) {
	ref := referee{workshop: w, turns: o.turns, slice: o.slice, rondos: []variant{{name: "rondo"}}}
	if o.turns < 1 || o.slice <= 0 || o.slice > replyTimeout/10 {
		return ref, fmt.Errorf("--turns and --slice must be positive, and a slice at most %v", replyTimeout/10)
	}
	if o.cpuProfile != "" {
		path, err := filepath.Abs(o.cpuProfile)
		if err != nil {
			return ref, err
		}
		ref.rondos[0].flags = []string{"-cpuprofile", path}
	}
	for _, text := range o.also {
		v, err := parseVariant(text)
		if err != nil {
			return ref, err
		}
		if v.name == plainCall || peerLibraries[v.name] != nil || slices.ContainsFunc(ref.rondos, func(other variant) bool { return other.name == v.name }) {
			return ref, fmt.Errorf("the contender name %q is taken", v.name)
		}
		if v.driver != "" {
			if v.driver, err = filepath.Abs(v.driver); err != nil || !exists(v.driver) {
				return ref, fmt.Errorf("contender %s: there is no driver at %s", v.name, v.driver)
			}
		}
		ref.rondos = append(ref.rondos, v)
	}
	return ref, nil
}
