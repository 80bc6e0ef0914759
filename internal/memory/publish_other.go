//go:build !amd64 || race

package memory

import "sync/atomic"

// Publish stores a word that another CPU reads atomically, after all earlier
// loads and stores.
func Publish(word *uint32, value uint32) { atomic.StoreUint32(word, value) }

// Fence orders earlier calls of Publish before later atomic loads.
type Fence struct{ word atomic.Uint32 }

// Wait has nothing to wait for, since Publish is sequentially consistent here.
func (*Fence) Wait() {}

// Reads orders earlier plain loads before later atomic ones.
func (f *Fence) Reads() { f.word.Add(0) }
