package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

// parse makes a job from each rank's steps, with semicolons for line ends.
func parse(t testing.TB, ranks ...string) []*schedule.Schedule {
	text := fmt.Sprintf("ranks %d;elem 4", len(ranks))
	for rank, steps := range ranks {
		text += fmt.Sprintf(";rank %d;%s", rank, steps)
	}
	job, err := schedule.Parse([]byte(strings.ReplaceAll(text, ";", "\n")))
	require.NoError(t, err)
	return job
}

func TestFaultsNameTheirSteps(t *testing.T) {
	type places = []check.Place
	for _, c := range []struct {
		ranks  []string
		kind   error
		detail string
		places places
	}{
		{[]string{"send b0[0:4] to 1", ""}, check.ErrUnmatched, "rank 1 has no receive", places{{0, 0, 0}}},
		{[]string{"", "recv b0[0:4] from 0"}, check.ErrUnmatched, "rank 0 has no send", places{{1, 0, 0}}},
		{[]string{"send b0[0:4] to 1 tag 1", "recv b0[0:4] from 0"}, check.ErrUnmatched, "rank 0 has no send", places{{1, 0, 0}}},
		{
			[]string{"send b0[0:4] to 1;send b0[0:8] to 1", "recv b0[0:8] from 0;recv b1[0:4] from 0"},
			check.ErrUnmatched, "a send of 4 bytes meets a receive of 8", places{{0, 0, 0}, {1, 0, 0}},
		},
		{
			[]string{"recv b0[0:0] from 1", "send b0[0:0] to 2;round;recv b0[0:0] from 2;send b0[0:0] to 0", "send b0[0:0] to 1;round;recv b0[0:0] from 1"},
			check.ErrDeadlock, "each of 2 ranks", places{{1, 0, 0}, {2, 0, 0}},
		},
		{[]string{"copy b0[0:8] = b1[0:8];copy b0[7:9] = b1[0:2]"}, check.ErrConflict, "b0[7:8]", places{{0, 0, 0}, {0, 0, 1}}},
		{
			[]string{"send b0[0:99] to 1;send b0[1:2] to 1;recv b0[50:51] from 1", "recv b0[0:99] from 0;recv b1[0:1] from 0;send b2[0:1] to 0"},
			check.ErrConflict, "b0[50:51]", places{{0, 0, 0}, {0, 0, 2}},
		},
		{[]string{"copy scratch[0:4] = b1[0:4];round;copy b0[0:6] = scratch[0:6]"}, check.ErrUnwritten, "scratch[4:6]", places{{0, 1, 0}}},
		{[]string{"copy b0[0:2] = b1[0:2];round;reduce b0[0:4] = b0[0:4] op b2[0:4]"}, check.ErrResult, "split or shifted", places{{0, 1, 0}}},
	} {
		err := check.Job(parse(t, c.ranks...), nil)
		require.ErrorIs(t, err, c.kind, c.ranks)
		require.ErrorContains(t, err, c.detail)
		var failure *check.Error
		require.ErrorAs(t, err, &failure)
		require.Equal(t, c.places, failure.Places, c.ranks)
		require.ErrorContains(t, err, c.places[0].String())
	}
}

func TestSchedulesMustFormAJob(t *testing.T) {
	const reduce = "reduce b0[0:8] = b0[0:8] op b1[0:8]"
	job := parse(t, reduce, reduce)
	renamed, err := schedule.Parse([]byte("schedule other\nranks 2\nrank 1"))
	require.NoError(t, err)
	for detail, bad := range map[string][]*schedule.Schedule{
		"there are none":           nil,
		"rank 1 has none":          {job[0], nil},
		"for a job of 2 ranks":     job[:1],
		"schedule 0 is for rank 1": {job[1], job[0]},
		`rank 1 runs "other"`:      {job[0], renamed[1]},
		"but rank 1 of 8":          parse(t, reduce, "elem 8;"+reduce),
	} {
		err := check.Job(bad, nil)
		require.ErrorIs(t, err, check.ErrJob)
		require.ErrorContains(t, err, detail)
	}
	require.ErrorIs(t, check.Job(job, &check.Spec{Outputs: []check.Output{{Rank: 2}}}), check.ErrJob)
	require.ErrorIs(t, check.Job(job, &check.Spec{Buffers: [][]check.Buffer{{}}}), check.ErrJob)
}

func TestOrderAndBits(t *testing.T) {
	both := []check.Input{{0, 1, 0}, {1, 1, 0}}
	spec := check.Spec{Outputs: []check.Output{{0, 0, 0, 8, both}, {1, 0, 0, 8, both}}, SameBits: true}
	const lower = "send b1[0:8] to 1;reduce b0[0:8] = b1[0:8] op from 1"
	require.NoError(t, check.Job(parse(t, lower, "send b1[0:8] to 0;reduce b0[0:8] = from 0 op b1[0:8]"), &spec))

	swapped := parse(t, lower, "send b1[0:8] to 0;reduce b0[0:8] = b1[0:8] op from 0")
	require.ErrorContains(t, check.Job(swapped, &spec),
		"rank 1 b0[0:8] holds rank 1 b1[0:8] op rank 0 b1[0:8], but should hold rank 0 b1[0:8] op rank 1 b1[0:8]\n  rank 1, round 0, step 1")
	spec.Commutative = true
	require.ErrorContains(t, check.Job(swapped, &spec), "their bits may differ")
	spec.SameBits = false
	require.NoError(t, check.Job(swapped, &spec))
}

func TestGroupingChangesBits(t *testing.T) {
	job := parse(t, `reduce b0[0:4] = b1[0:4] op b2[0:4];reduce b0[4:8] = b2[0:4] op b3[0:4];round
		reduce b0[0:4] = b0[0:4] op b3[0:4];reduce b0[4:8] = b1[0:4] op b0[4:8]`)
	all := []check.Input{{0, 1, 0}, {0, 2, 0}, {0, 3, 0}}
	spec := check.Spec{Outputs: []check.Output{{0, 0, 0, 4, all}, {0, 0, 4, 4, all}}}
	require.NoError(t, check.Job(job, &spec))
	spec.SameBits = true
	require.ErrorContains(t, check.Job(job, &spec), "their bits may differ")
}

func TestBuffersAreHeldToTheSpecification(t *testing.T) {
	spec := &check.Spec{
		Outputs: []check.Output{{0, 0, 0, 8, []check.Input{{0, 1, 0}}}},
		Buffers: [][]check.Buffer{{{Len: 12, Blank: true}, {Len: 8}}},
	}
	require.NoError(t, check.Job(parse(t, "copy b0[4:8] = b1[4:8];copy b0[0:4] = b1[0:4]"), spec))
	for steps, detail := range map[string]string{
		"":                       "b0[0:8] holds nothing",
		"copy b0[0:4] = b1[0:4]": "b0[4:8] holds nothing",
		"copy b0[0:9] = b1[0:9]": "needs 9 bytes in b1, which has 8",
		"copy b0[0:8] = b2[0:8]": "needs 3 buffers, but passes 2",
		"copy b0[0:4] = b0[4:8]": "no earlier round writes b0[4:8]",
		"copy b0[0:8] = b1[0:8];copy b0[9:10] = b1[0:1]":      "writes b0[9:10], which is not all output",
		"copy b0[0:8] = b1[0:8];round;copy b1[0:8] = b0[0:8]": "writes b1[0:8], which is not all output",
	} {
		require.ErrorContains(t, check.Job(parse(t, steps), spec), detail)
	}
}

func TestBarrier(t *testing.T) {
	const leaf, in, out = "send b0[0:0] to 0;recv b0[0:0] from 0", "recv b0[0:0] from 1;recv b0[0:0] from 2;", "send b0[0:0] to 1;send b0[0:0] to 2"
	spec := &check.Spec{Barrier: true}
	require.NoError(t, check.Job(parse(t, in+"round;"+out, leaf, leaf), spec))
	require.ErrorContains(t, check.Job(parse(t, in+out, leaf, leaf), spec), "rank 1 can finish before rank 2 starts")
}

func TestExplosiveJobsAreRefused(t *testing.T) {
	doubling := "copy b0[0:1] = b1[0:1]"
	for n := uint64(1); n < 1<<60; n *= 2 {
		doubling += fmt.Sprintf(";round;copy b0[%d:%d] = b0[0:%[1]d]", n, 2*n)
	}
	require.ErrorIs(t, check.Job(parse(t, doubling), nil), check.ErrLimit)

	squaring := parse(t, strings.Repeat("reduce b0[0:4] = b0[0:4] op b0[0:4];round;", 100))
	_, err := check.Results(squaring)
	require.ErrorIs(t, err, check.ErrLimit)
	require.ErrorIs(t, check.Job(squaring, &check.Spec{Outputs: []check.Output{{0, 0, 0, 4, make([]check.Input, 2)}}}), check.ErrResult)
}

func ExampleJob() {
	job, err := schedule.Parse([]byte(`
		ranks 2
		rank 0
		  round
		    send b1[0:8] to 1
		  round
		    recv b0[0:8] from 1
		rank 1
		  round
		    send b1[0:8] to 0
		  round
		    recv b0[0:8] from 0`))
	if err != nil {
		panic(err)
	}
	fmt.Println(check.Job(job, nil))
	// Output:
	// deadlock: each of 2 ranks waits for a later round of the next (a send may wait for its receive)
	//   rank 0, round 0, step 0: send b1[0:8] to 1
	//   rank 1, round 0, step 0: send b1[0:8] to 0
}
