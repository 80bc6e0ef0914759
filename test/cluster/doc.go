// Package cluster tests whole jobs of real processes on Linux: their answers,
// their failures, their networks and their size. The test binary is also the
// ranks' program.
package cluster
