package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCollectives(t *testing.T) {
	for transport, carrier := range map[string]string{"shm": "shm", "tcp": "tcp", "auto": "shm"} {
		for _, size := range []int{2, 3, 7} {
			t.Run(fmt.Sprint(transport, "/", size), func(t *testing.T) {
				t.Parallel()
				s := script{Play: randomCases, Seed: uint64(size + len(transport)), Cases: 300 / size, Bytes: 4 << 20 / size}
				for _, r := range requireSuccess(t, start(t, setup{script: s, size: size, transport: transport}).reports()) {
					delete(r.Sent, "self")
					assert.Len(t, r.Sent, 1)
					assert.Positive(t, r.Sent[carrier])
				}
			})
		}
	}
}
