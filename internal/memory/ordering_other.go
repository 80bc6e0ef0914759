//go:build !amd64 || race

package memory

import "sync/atomic"

// Publish stores a word that another CPU reads atomically, after all earlier
// loads and stores.
func Publish(word *uint32, value uint32) { atomic.StoreUint32(word, value) }

// FenceReads orders earlier plain loads before later atomic ones.
func FenceReads() {
	var word atomic.Uint32
	word.Add(0)
}
