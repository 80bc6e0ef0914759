package oracle

import (
	"math/bits"
	"math/rand/v2"
	"strconv"

	"github.com/rondo-hpc/rondo/coll"
)

// A Case describes one collective call on all ranks. Fields that its operation
// has no use for are ignored, so any values in range make a valid case.
type Case struct {
	Op      coll.Op
	Element Element
	// Count is the elements in a block, or in the vector of a broadcast,
	// reduction or scan. The v and w forms have blocks of Least to Count.
	Count    int
	Least    int // at most Count
	Root     int
	Topology Topology
	InPlace  Ranks  // those that call in place
	Made     Ranks  // those whose buffers come from nbc.Make
	Starts   int    // of a plan, each with new data; 0 for a call that is no plan
	Seed     uint64 // decides the data, the alignment, uneven counts and strides
}

// Ranks is a set that holds rank r if bit r%64 is set.
type Ranks uint64

// Everyone holds all ranks.
const Everyone = ^Ranks(0)

func (s Ranks) has(rank int) bool { return s>>(rank%64)&1 != 0 }

func (s Ranks) String() string { return "0x" + strconv.FormatUint(uint64(s), 16) }

// Draw returns the case that seed stands for among the given number of ranks.
// Its blocks have at most maxBytes, spread evenly over the powers of two.
func Draw(seed uint64, ranks, maxBytes int) Case {
	rng := rand.New(rand.NewPCG(seed, 0))
	some := func() Ranks { return []Ranks{0, 0, Everyone, Ranks(rng.Uint64())}[rng.IntN(4)] }
	k := Case{
		Op:       coll.Op(rng.IntN(int(coll.NumOps))),
		Element:  Element(rng.IntN(int(NumElements))),
		Root:     rng.IntN(ranks),
		Topology: Topology(rng.IntN(int(NumTopologies))),
		InPlace:  some(),
		Made:     some(),
		Starts:   [8]int{3}[rng.IntN(8)],
		Seed:     seed,
	}
	most := maxBytes / k.Element.Size()
	k.Count = rng.IntN(most>>rng.IntN(max(1, bits.Len(uint(most)))) + 1)
	return k
}

// Each use of a case's seed has its own stream of numbers.
type stream uint64

const (
	dataStream stream = iota
	countStream
	layoutStream
	graphStream
)

// at returns the stream's number for a pair of indices.
func (s stream) at(seed uint64, i, j int) uint64 {
	return mix(mix(mix(mix(seed)+uint64(s))+uint64(i)) + uint64(j))
}

// mix is one step of SplitMix64.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
