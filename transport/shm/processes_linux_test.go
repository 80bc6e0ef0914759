package shm

import (
	"testing"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
)

func TestProcessesConform(t *testing.T) {
	transporttest.Run(t, Open, transport.Config{})
}
