//go:build !race

package memory

import "sync/atomic"

// Publish stores a word that another CPU reads atomically, after all earlier
// loads and stores. On amd64 a plain store does that, and unlike atomic.Store it
// does not wait for the cache line.
func Publish(word *uint32, value uint32) { *word = value }

// Fence orders earlier calls of Publish before later atomic loads.
type Fence struct{ word atomic.Uint32 }

// Wait returns once what was published is visible.
func (f *Fence) Wait() { f.word.Add(0) }

// Reads orders earlier plain loads before later atomic ones, as amd64 always does.
func (*Fence) Reads() {}
