package verbs_test

import (
	"testing"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
	"github.com/rondo-hpc/rondo/transport/verbs/model"
)

var goroutines = transport.Config{InProcess: true}

func TestConformance(t *testing.T) {
	transporttest.Run(t, transport.Registered("verbs-model"), goroutines)
}

// The opposite of every default: notes go by socket, nothing is inline, and
// large writes are split into more pieces than the send queue holds.
func TestConformanceOnLesserDevice(t *testing.T) {
	fabric := model.New(model.Options{NoBlueFlame: true, NoInline: true, WideEntries: true, MaxMessage: 64 << 10})
	transporttest.Run(t, fabric.Open, transport.Config{})
}
