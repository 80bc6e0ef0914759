//go:build !unix

package transporttest

import (
	"testing"
	"time"
)

func cpuTime(t *testing.T) time.Duration {
	t.Skip("needs getrusage")
	return 0
}
