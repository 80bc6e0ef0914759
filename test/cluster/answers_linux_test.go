package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo-hpc/rondo/internal/oracle"
)

// checkAnswers runs a job that must succeed, with all its traffic on one transport.
func checkAnswers(t *testing.T, s setup, carrier string) {
	for _, r := range requireSuccess(t, start(t, s).reports()) {
		if delete(r.Sent, "self"); s.size > 1 {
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
				checkAnswers(t, setup{script: s, size: size, transport: transport}, carrier)
			})
		}
	}
}

func TestOracleEveryOperation(t *testing.T) {
	for _, transport := range processTransports {
		for _, size := range oracle.JobSizes {
			t.Run(fmt.Sprint(transport, "/", size), func(t *testing.T) {
				checkAnswers(t, setup{script: script{Play: everyOp}, size: size, transport: transport}, transport)
			})
		}
	}
}

func TestOracleEveryPlan(t *testing.T) {
	for _, transport := range processTransports {
		for _, j := range oracle.PlanJobs {
			t.Run(fmt.Sprint(transport, "/", j), func(t *testing.T) {
				checkAnswers(t, setup{script: script{Play: everyPlan, Bytes: j.Bytes}, size: j.Ranks, transport: transport}, transport)
			})
		}
	}
}
