// Package transporttest is the conformance suite that every transport passes,
// and the means to open a job's ranks inside one test process.
package transporttest

import (
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/rondo-hpc/rondo/transport"
)

// settle is how long a test watches for something that must not happen.
const settle = 20 * time.Millisecond

type suite struct {
	opener transport.Opener
	base   transport.Config
}

// Run checks a transport against the contracts of package transport, and skips
// the optional interfaces that it lacks. Open describes base. The checks count
// the process's goroutines, descriptors and CPU time, so no other test may run
// beside them. They shrink under testing.Short.
func Run(t *testing.T, open transport.Opener, base transport.Config) {
	s := suite{open, base}
	for _, check := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"Links", s.links},
		{"BodySizes", s.bodySizes},
		{"PeekedBodyStaysValid", s.peekedBodyStaysValid},
		{"FlushAloneDelivers", s.flushAloneDelivers},
		{"SimultaneousFirstUse", s.simultaneousFirstUse},
		{"BackPressure", s.backPressure},
		{"BackPressureBothWays", s.backPressureBothWays},
		{"FullLinkSparesOthers", s.fullLinkSparesOthers},
		{"NoLostWakeUp", s.noLostWakeUp},
		{"FrameBeforeArm", s.frameBeforeArm},
		{"UseWhileArmed", s.useWhileArmed},
		{"IdleUsesNoCPU", s.idleUsesNoCPU},
		{"Place", s.place},
		{"PlaceMany", s.placeMany},
		{"FrameFollowsPlacement", s.frameFollowsPlacement},
		{"Withdraw", s.withdraw},
		{"RevokeAdvertised", s.revokeAdvertised},
		{"RevokePlaced", s.revokePlaced},
		{"Lend", s.lend},
		{"RevokeLent", s.revokeLent},
		{"Alloc", s.alloc},
		{"Pin", s.pin},
		{"PeerCloses", s.peerCloses},
		{"CloseReleasesEverything", s.closeReleasesEverything},
	} {
		t.Run(check.name, func(t *testing.T) {
			before := goleak.IgnoreCurrent()
			t.Cleanup(func() { goleak.VerifyNone(t, before) })
			check.run(t)
		})
	}
}

func (s suite) open(t *testing.T, size int) []*Rank { return Open(t, s.opener, size, s.base) }

// connected opens two ranks that have exchanged a frame.
func (s suite) connected(t *testing.T) []*Rank {
	ranks := s.open(t, 2)
	Each(ranks, func(r *Rank) { r.greet(r.other()) })
	return ranks
}

// scaled picks the amount of work for this run.
func scaled(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}
