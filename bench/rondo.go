//go:build linux

package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A variant is one way to run Rondo.
type variant struct {
	name   string
	driver string // empty: built from this checkout
	env    []string
	flags  []string
}

var (
	variantName = regexp.MustCompile(`^\w[\w.+-]*$`)
	envSetting  = regexp.MustCompile(`^\w+=`)
)

// parseVariant reads a name followed by any of: VARIABLE=value, a flag of the
// driver, and the path of a driver built earlier.
func parseVariant(text string) (variant, error) {
	words := strings.Fields(text)
	if len(words) == 0 || !variantName.MatchString(words[0]) {
		return variant{}, fmt.Errorf("contender %q must begin with a name, as in \"ring RONDO_ALGORITHM=allreduce=ring\"", text)
	}
	v := variant{name: words[0]}
	for _, word := range words[1:] {
		switch {
		case envSetting.MatchString(word):
			v.env = append(v.env, word)
		case strings.HasPrefix(word, "-"):
			v.flags = append(v.flags, word)
		case v.driver != "":
			return variant{}, fmt.Errorf("contender %s has two drivers, %s and %s", v.name, v.driver, word)
		default:
			v.driver = word
		}
	}
	return v, nil
}

// rondo returns the way to launch a variant: as a user would, with rondo run.
func (w workshop) rondo(v variant, ranks int, tcp bool) launch {
	if v.driver == "" {
		v.driver = w.binary("driver")
	}
	l := launch{name: v.name, ranks: ranks, env: v.env, settle: rondoSettle}
	if tcp {
		l.env = append([]string{"RONDO_TRANSPORT=tcp"}, v.env...)
	}
	count := strconv.Itoa(ranks)
	if slices.Contains(v.flags, "-goroutines") {
		l.args = append([]string{v.driver, "-n", count}, v.flags...)
	} else {
		l.args = append([]string{w.binary("rondo"), "run", "-n", count, v.driver}, v.flags...)
	}
	return l
}
