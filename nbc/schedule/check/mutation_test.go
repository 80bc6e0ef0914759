package check_test

import (
	"errors"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/coll/prove"
	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

// Each mutation rewrites one place in a job's text, and breaks any algorithm
// that has no needless steps.
var mutations = []struct{ name, pattern, replacement string }{
	{"drop a step", `(?m)^    .*\n`, ""},
	{"repeat a step", `(?m)^    .*\n`, "$0$0"},
	{"change a tag", `(to \d+)( tag \d+)?`, "$1 tag 999"},
	{"empty a send", `send \S+`, "send scratch[0:0]"},
	{"send from elsewhere", `send b0`, "send b1"},
	{"receive elsewhere", `recv b0`, "recv b1"},
	{"forget to reduce", `reduce (\S+) = (?:\S+ op )?(from \d+(?: tag \d+)?).*`, "recv $1 $2"},
	{"swap operands", `= (.*) op (.*)`, "= $2 op $1"},
	{"send too early", `(?m)(^    recv b0.*\n)  round \d+\n(    send b0)`, "$1$2"},
}

func TestMutantsFail(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tried, verdicts := map[string]bool{}, map[error]bool{}
	names := map[coll.Op]string{coll.Bcast: "binomial", coll.Allgather: "ring", coll.Reduce: "binomial", coll.Allreduce: "doubling"}
	for _, op := range slices.Sorted(maps.Keys(names)) {
		algorithm, err := coll.Find(op, names[op])
		require.NoError(t, err)
		for size := 2; size <= 9; size++ {
			call := prove.Call{Op: op, Size: size, Elem: 8, Count: 5}
			job, err := call.Compile(algorithm)
			require.NoError(t, err)
			require.NoError(t, check.Job(job, call.Spec()))
			text := schedule.Format(job)
			for _, m := range mutations {
				pattern := regexp.MustCompile(m.pattern)
				sites := pattern.FindAllStringSubmatchIndex(text, -1)
				random.Shuffle(len(sites), func(i, j int) { sites[i], sites[j] = sites[j], sites[i] })
				for _, site := range sites[:min(len(sites), 4)] {
					mutant := string(pattern.ExpandString([]byte(text[:site[0]]), m.replacement, text, site)) + text[site[1]:]
					job, err := schedule.Parse([]byte(mutant))
					require.NoError(t, err, mutant)
					err = check.Job(job, call.Spec())
					require.Error(t, err, "%s, at line %d of\n%s", m.name, 1+strings.Count(text[:site[0]], "\n"), mutant)
					tried[m.name], verdicts[errors.Unwrap(err)] = true, true
				}
			}
		}
	}
	require.Len(t, tried, len(mutations))
	for _, kind := range []error{check.ErrUnmatched, check.ErrConflict, check.ErrResult} {
		require.True(t, verdicts[kind], kind)
	}
}

func BenchmarkProveDoublingAllreduce1024(b *testing.B) {
	algorithm, err := coll.Find(coll.Allreduce, "doubling")
	require.NoError(b, err)
	call := prove.Call{Op: coll.Allreduce, Size: 1024, Elem: 8, Count: 1024}
	for b.Loop() {
		require.NoError(b, call.Prove(algorithm))
	}
}
