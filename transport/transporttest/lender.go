package transporttest

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
)

func (r *Rank) lender() transport.Lender { return r.To(1 - r.ID).(transport.Lender) }

// readLent fills dst from offset off of a lent buffer, as the engine would, and
// reports whether what it read counts.
func (r *Rank) readLent(token transport.Token, off int, dst []byte) bool {
	lender := r.lender()
	for len(dst) > 0 {
		part := lender.Borrow(token, off, len(dst))
		if part == nil {
			return lender.Fetch(token, off, dst)
		}
		n := copy(dst, part)
		valid := lender.Return()
		require.True(r, n > 0 && n == len(part), "Borrow of %d bytes returned %d", len(dst), len(part))
		if !valid {
			return false
		}
		off, dst = off+n, dst[n:]
	}
	return true
}

func (s suite) lend(t *testing.T) {
	sizes := []int{1, 4097, 64 << 10, 1<<20 + 3, scaled(maxPayload-1, 2<<20)}
	eachMemory[transport.Lender](t, s, func(ranks []*Rank, alloc memory) bool {
		var accepted atomic.Bool
		Each(ranks, func(r *Rank) {
			srcs := make([][]byte, len(sizes))
			for i, size := range sizes {
				srcs[i] = alloc(r, 1+size)[1:]
				copy(srcs[i], payload(2*i+r.ID, size))
				r.tell(r.lender().Lend(srcs[i], transport.Loan{}))
			}
			for i, size := range sizes {
				token, ok := r.hear()
				if !ok {
					continue
				}
				accepted.Store(true)
				for _, span := range [][2]int{{0, size}, {size / 3, size/2 + 1}, {size - 1, size}} {
					dst := make([]byte, span[1]-span[0])
					if r.readLent(token, span[0], dst) { // the system may forbid a Fetch
						r.requireBytes(payload(2*i+1-r.ID, size)[span[0]:span[1]], dst, "lent buffer", i)
					} else {
						require.Nil(r, r.lender().Borrow(token, span[0], 1), "a Borrow was void without a Revoke")
					}
				}
			}
			r.greet(r.other())
			for i, size := range sizes {
				r.requireBytes(payload(2*i+r.ID, size), srcs[i], "source", i)
			}
		})
		return accepted.Load()
	})
}

func (s suite) revokeLent(t *testing.T) {
	const size = 2 << 20
	eachMemory[transport.Lender](t, s, func(ranks []*Rank, alloc memory) bool {
		owner, reader := ranks[0], ranks[1]
		src := alloc(owner, size)
		var token transport.Token
		var lent bool
		Each(ranks, func(r *Rank) {
			if r == owner {
				r.tell(r.lender().Lend(src, transport.Loan{}))
			} else {
				token, lent = r.hear()
			}
		})
		if !lent {
			return false
		}
		borrowed := reader.lender().Borrow(token, 0, size) != nil
		revoked := make(chan struct{})
		go func() {
			owner.Revoke()
			close(revoked)
		}()
		if borrowed {
			// Revoke either waits for a reader in its own process, or voids the read.
			time.Sleep(settle)
			overtaken := isClosed(revoked)
			require.False(reader, reader.lender().Return() && overtaken, "a Borrow outlived Revoke and still counted")
		}
		<-revoked
		copy(src, payload(0, size))
		require.False(reader, reader.readLent(token, 0, make([]byte, size)), "a read after Revoke counted")
		return true
	})
}
