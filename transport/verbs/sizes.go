package verbs

import (
	"math/bits"
	"os"
)

const (
	headerSize = 24
	// inlineFrame fills a BlueFlame register of 256 bytes.
	inlineFrame = 236
	// eager is where two copies are taken to cost more than a round trip.
	eager = 32 << 10

	// Every message consumes a receive, so each kind has a share of them.
	frameWindow = 32 // frames that the peer has not given credit for
	// A bare credit returns half the window or a quarter of the ring, so no more
	// than this many can be on their way.
	creditShare  = 2 + 4
	advertShare  = receiveDepth - frameWindow - creditShare
	receiveDepth = 64
	slotSize     = 256 // a receive's buffer

	sendDepth   = 32
	signalEvery = sendDepth / 2

	minRing   = 16 << 10
	maxRing   = 256 << 10
	ringAlign = 64

	// queueBytes is what libmlx5 pins for one queue pair of these depths.
	queueBytes = 24 << 10
	// maxBudget caps what is pinned for single operations and by TryPin.
	maxBudget = 256 << 20
)

// ringSize is the size of each bounce ring. A rank's inbound rings share 512 KiB
// until they reach the least size.
func ringSize(ranks int) int {
	share := max(512<<10/max(ranks-1, 1), minRing)
	return min(1<<(bits.Len(uint(share))-1), maxRing)
}

// linkBytes is a link's receive buffers and its two rings.
func linkBytes(ringSize int) int { return receiveDepth*slotSize + 2*ringSize }

// completions leaves room for every queue pair to be flushed at once.
func completions(ranks int) int { return max(ranks-1, 1) * (sendDepth + receiveDepth) }

// Pinned returns the bytes that a rank pins for its queues and buffers once it
// has talked to every other rank. Half of what the memlock limit leaves, up to
// 256 MiB, may be pinned for transfers. The rest is for Pin.
func Pinned(ranks int) uint64 {
	perLink := wholePages(linkBytes(ringSize(ranks))) + wholePages(queueBytes)
	return uint64(ranks-1)*perLink + wholePages(64<<bits.Len(uint(completions(ranks))))
}

func wholePages(n int) uint64 {
	page := uint64(os.Getpagesize())
	return (uint64(n) + page - 1) / page * page
}
