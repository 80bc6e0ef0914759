package transporttest

import (
	"os"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
)

// Noticing a lost peer is the job's task. But a transport that does notice must
// blame the right rank, wake its caller, and stay failed.
func (s suite) peerCloses(t *testing.T) {
	ranks := s.open(t, 3)
	Each(ranks, func(r *Rank) { r.greet(r.others(3)...) })
	r, link := ranks[0], ranks[0].stream(2)
	r.fallAsleep()
	require.NoError(t, ranks[2].Close())
	time.Sleep(settle)
	_, err := r.Poll()
	if err != nil {
		r.idleUntil(r.wake)
	}
	for try := 0; try < 3 && err == nil; try++ {
		link.trySend(link.Limits().Body)
		err = r.pollThroughErrors()
	}
	if err == nil {
		return
	}
	var blame *transport.PeerError
	require.ErrorAs(t, err, &blame)
	require.Equal(t, 2, blame.Peer)
	_, err = r.Poll()
	require.Error(t, err, "an error is final")
}

// Ranks close one after another with no help from their peers: unused, while
// connecting, and armed with full links.
func (s suite) closeReleasesEverything(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // finalizers would hide leaks
	stages := func(t *testing.T) {
		s.open(t, 3)
		for _, r := range s.open(t, 3) {
			for _, link := range r.others(3) {
				link.trySend(8)
			}
			r.Flush()
		}
		ranks := s.connected(t)
		for _, r := range ranks {
			for link := r.other(); link.sent < 1000 && link.trySend(link.Limits().Body); {
				r.Flush()
			}
			r.Arm()
		}
	}
	t.Run("first", stages) // the runtime and libraries open some things once
	descriptors, mappings := held()
	t.Run("again", stages)
	descriptorsAfter, mappingsAfter := held()
	require.LessOrEqual(t, descriptorsAfter, descriptors, "open descriptors")
	require.LessOrEqual(t, mappingsAfter, mappings, "shared mappings")
}

// held counts the process's descriptors and shared mappings. Both are zero on a
// system without /proc.
func held() (descriptors, mappings int) {
	entries, _ := os.ReadDir("/proc/self/fd")
	maps, _ := os.ReadFile("/proc/self/maps")
	return len(entries), strings.Count(string(maps), "-s ")
}
