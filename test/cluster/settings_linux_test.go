package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo-hpc/rondo/nbc"
)

func TestOneRanksSettingFailsEveryInit(t *testing.T) {
	for _, c := range []struct {
		setting string
		kind    error
		text    string
	}{
		{"RONDO_ALGORITHM=allreduce=ring", nbc.ErrMismatch, `RONDO_ALGORITHM.*"allreduce=ring.*" on rank %d`},
		{"RONDO_TRANSPORT=shm", nbc.ErrMismatch, `RONDO_TRANSPORT is.*"shm" on rank %d`},
		{"RONDO_ALGORITHM=allreduce=rung", nbc.ErrArgument, `\(rank %d\): RONDO_ALGORITHM="allreduce=rung"`},
		{"RONDO_TRANSPORT=udp", nbc.ErrArgument, `\(rank %d\): RONDO_TRANSPORT="udp"`},
		{"RONDO_PROFILE=absent", nbc.ErrArgument, `\(rank %d\): RONDO_PROFILE="absent".*no such file`},
		{"RONDO_JOIN_TIMEOUT=soon", nbc.ErrArgument, `\(rank %d\): RONDO_JOIN_TIMEOUT="soon"`},
		{"RONDO_INTERFACE=absent0", nbc.ErrAborted, `rank %d: network interface "absent0"`},
	} {
		for _, odd := range []int{0, 2} {
			t.Run(fmt.Sprint(c.setting, "/", odd), func(t *testing.T) {
				t.Parallel()
				prefix := func(rank int) []string { return map[int][]string{odd: {"env", c.setting}}[rank] }
				for _, r := range start(t, setup{script: script{Play: barrier}, size: 3, transport: "tcp", prefix: prefix}).reports() {
					assert.Equal(t, c.kind.Error(), r.Kind, r.Err)
					assert.Regexp(t, "^nbc: Init: .*"+fmt.Sprintf(c.text, odd), r.Err)
				}
			})
		}
	}
}
