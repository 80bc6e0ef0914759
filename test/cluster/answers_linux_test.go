package cluster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/oracle"
)

// requireSuccessOn also checks that one transport carried all of a job's traffic.
func requireSuccessOn(t *testing.T, carrier string, reports []report) {
	for _, r := range requireSuccess(t, reports) {
		if delete(r.Sent, "self"); len(reports) > 1 {
			assert.Len(t, r.Sent, 1)
			assert.Positive(t, r.Sent[carrier])
		}
	}
}

func TestCollectives(t *testing.T) {
	for transport, carrier := range map[string]string{"shm": "shm", "tcp": "tcp", "auto": "shm"} {
		for _, size := range []int{2, 3, 7} {
			t.Run(fmt.Sprint(transport, "/", size), func(t *testing.T) {
				t.Parallel()
				s := script{Play: randomCases, Seed: uint64(size + len(transport)), Cases: 300 / size, Bytes: 4 << 20 / size}
				requireSuccessOn(t, carrier, start(t, setup{script: s, size: size, transport: transport}).reports())
			})
		}
	}
}

// The jobs reuse their processes, as an emulator takes most of a second to warm up each.
func TestOracleEveryOperation(t *testing.T) {
	var jobs []encore
	for _, size := range slices.Backward(oracle.JobSizes) {
		for _, transport := range processTransports {
			jobs = append(jobs, encore{size, transport})
		}
	}
	j := start(t, setup{script: script{Play: everyOp, Encores: jobs[1:]}, size: jobs[0].Size, transport: jobs[0].Transport})
	for _, e := range jobs {
		t.Logf("%d ranks on %s", e.Size, e.Transport)
		reports := make([]report, e.Size)
		for rank := range reports {
			reports[rank] = parseReport(t, j.line(rank))
		}
		requireSuccessOn(t, e.Transport, reports)
	}
	for rank, p := range j.ranks {
		_, err := j.end(rank)
		require.NoError(t, err, "rank %d:\n%s", rank, &p.stderr)
	}
}

func TestOracleEveryPlan(t *testing.T) {
	for _, transport := range processTransports {
		for _, j := range oracle.PlanJobs {
			t.Run(fmt.Sprint(transport, "/", j), func(t *testing.T) {
				s := setup{script: script{Play: everyPlan, Bytes: j.Bytes}, size: j.Ranks, transport: transport}
				requireSuccessOn(t, transport, start(t, s).reports())
			})
		}
	}
}
