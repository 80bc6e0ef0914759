package shm

import (
	"testing"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
)

func TestGoroutinesConform(t *testing.T) {
	transporttest.Run(t, Open, transport.Config{InProcess: true})
}
