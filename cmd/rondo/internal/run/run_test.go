package run

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShare(t *testing.T) {
	cpus := []int{0, 4, 1, 5, 7}
	for _, want := range [][][]int{
		{{0, 4, 1, 5, 7}},
		{{0, 4}, {1, 5, 7}},
		{{0}, {4}, {1}, {5}, {7}},
		{{0}, {4}, {1}, {5}, {7}, {0}, {4}},
	} {
		for rank := range want {
			assert.Equal(t, want[rank], share(cpus, rank, len(want)))
		}
	}
}

func TestBadUsage(t *testing.T) {
	for want, args := range map[string][]string{
		"no program":            {"-n", "2"},
		"cannot start 0 ranks":  {"-n", "0", "prog"},
		"from 1 to 4096":        {"-n", "1000000", "prog"},
		"must be share or none": {"--bind", "core", "prog"},
	} {
		cmd := Command()
		cmd.SetArgs(args)
		cmd.SetOut(io.Discard)
		cmd.SetErr(io.Discard)
		assert.ErrorContains(t, cmd.Execute(), want)
	}
}
