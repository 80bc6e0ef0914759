package nbc

import (
	"hash/maphash"
	"math/rand/v2"
	"slices"
)

// probation keeps uniform calls out of the cache until they are made a second time, so
// that lengths that do not recur displace nothing. Until then a call borrows one of a
// few entries, which are compiled again for the next.
type probation struct {
	entries []*compiled
	// sightings holds hashes of calls. A full bucket forgets at random, so that every
	// call of a cycle is in time seen twice.
	sightings *[sightingBuckets][sightingsPerBucket]uint32
}

const (
	// unprovenEntries is how many the cache takes at first sight, which spares most
	// programs a second compilation.
	unprovenEntries  = 32
	probationEntries = 8

	sightingsPerBucket = 8
	sightingBuckets    = cacheEntries / sightingsPerBucket
)

// release takes out the entry that is compiled for k, or returns nil.
func (b *probation) release(k *call) *compiled {
	for i, p := range b.entries {
		if p.is(k.dsts, k.srcs, k.root, k.op, k.kind, k.inPlace, k.typ) {
			b.entries = slices.Delete(b.entries, i, i+1)
			return p
		}
	}
	return nil
}

var sightingSeed = maphash.MakeSeed()

// seenBefore notes a call, and reports whether it was noted lately.
func (b *probation) seenBefore(k *call) bool {
	if b.sightings == nil {
		b.sightings = new([sightingBuckets][sightingsPerBucket]uint32)
	}
	hash := maphash.Comparable(sightingSeed, *k)
	bucket, mark := b.sightings[hash%sightingBuckets][:], uint32(hash>>32)|1 // 0 is a free place
	if i := slices.Index(bucket, mark); i >= 0 {
		bucket[i] = 0
		return true
	}
	i := slices.Index(bucket, 0)
	if i < 0 {
		i = rand.IntN(len(bucket))
	}
	bucket[i] = mark
	return false
}

// lend returns an entry to compile k into: if it can, an idle one that is already bound
// to k's type and operator.
func (b *probation) lend(k *call) *compiled {
	for _, p := range b.entries {
		if p.Users == 0 && p.kind == k.kind && p.op == k.op && p.typ == k.typ {
			p.call = *k
			return p
		}
	}
	p := &compiled{call: *k}
	if len(b.entries) < probationEntries {
		b.entries = append(b.entries, p)
	} else {
		b.entries[rand.IntN(len(b.entries))] = p
	}
	return p
}
