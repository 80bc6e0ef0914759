package info

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestEverySectionSaysWhatAndWhy(t *testing.T) {
	t.Setenv("SYSFS_PATH", t.TempDir()) // hides any RDMA device
	var out strings.Builder
	cmd := Command()
	cmd.SetArgs([]string{})
	cmd.SetOut(&out)
	require.NoError(t, cmd.Execute())

	var name string
	sections := map[string]string{}
	for line := range strings.Lines(out.String()) {
		if !strings.HasPrefix(line, " ") {
			name, line, _ = strings.Cut(line, " ")
		}
		sections[name] += strings.TrimLeft(line, " ")
	}
	want := map[string]string{
		"machine":     "^" + runtime.GOOS + "/" + runtime.GOARCH + `, \d+ CPUs`,
		"kernels":     `^\Q` + strings.TrimSpace(nbc.Kernels()) + `\E`,
		"auto":        "shm, verbs and tcp",
		"shm":         "goroutine",
		"verbs":       "unavailable: .*RDMA needs linux/amd64 or linux/arm64",
		"tcp":         "^available",
		"verbs-model": "transport/verbs/model",
	}
	if runtime.GOOS == "linux" {
		want["shm"] = "long ordinary slices: (one copy|two copies, since)"
		if runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64" {
			want["verbs"] = "memlock limit: .+\nunavailable: no RDMA device: load"
		}
	}
	assert.Len(t, sections, len(want))
	for name, text := range want {
		assert.Regexp(t, text, sections[name], name)
	}
}
