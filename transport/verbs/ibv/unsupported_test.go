//go:build !linux || !(amd64 || arm64)

package ibv

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
)

func TestUnsupported(t *testing.T) {
	_, err := transporttest.Open(t, transport.Registered("verbs"), 2, transport.Config{InProcess: true})[0].Link(1)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.Contains(t, Describe("", ""), "RDMA needs linux/amd64 or linux/arm64")
}
