package oracle

import "github.com/rondo-hpc/rondo/coll"

// A Deck deals the same cases on all ranks. What a test does not set is random.
type Deck struct {
	ranks int
	dealt uint64
}

// NewDeck returns a Deck for a job of so many ranks.
func NewDeck(ranks int) *Deck { return &Deck{ranks: ranks} }

// Deal returns the next case, with empty blocks.
func (d *Deck) Deal(op coll.Op) Case {
	d.dealt++
	k := Draw(uint64(d.ranks)<<32|d.dealt, d.ranks, 0)
	k.Op = op
	return k
}
