package transport

// Token names a buffer to a peer. Only the transport that made it can read it.
// A is best kept for what is the same whenever the buffer is, such as its address: a
// plan sends that only once.
type Token struct{ A, B uint64 }

// Placer is a Link that can put a message straight into a destination that the
// receiver advertised. The data carries its own notice, so no frame follows it.
// Placements are not ordered with each other or with frames, except that a frame
// sent after Placed has returned a placement arrives after that placement.
//
// The ids are the caller's own, are unique among its unfinished placements on
// the link, and do not reach the peer.
type Placer interface {
	// Advertise opens dst, which is not empty, for one Place by the peer. It
	// reports false if it cannot now, and the message then travels in frames.
	Advertise(id uint32, dst []byte) (Token, bool)

	// Withdraw closes an advertised buffer that the peer has declined to use.
	Withdraw(id uint32)

	// Place starts writing src, which is as long as the advertised buffer. It
	// reports false if it cannot now, and the message then travels in frames.
	Place(id uint32, to Token, src []byte) bool

	// Placed returns the id of an Advertise or Place that Poll saw finish. Its
	// buffer is the caller's again.
	Placed() (id uint32, ok bool)
}

// Lender is a Link whose receiver can read a message straight from the sender's
// buffer.
type Lender interface {
	// Lend names src to the peer, or reports false if frames would be quicker.
	// The caller keeps src alive and unchanged until the peer says that it has
	// finished, or until Revoke.
	Lend(src []byte, about Loan) (Token, bool)

	// Borrow returns up to n bytes of a lent buffer from offset off, in place,
	// or nil if this process cannot address them. Return must follow a Borrow
	// that succeeds, before any other call.
	Borrow(t Token, off, n int) []byte

	// Return ends a Borrow. It reports false if the lender revoked the buffer,
	// in which case what was read is void.
	Return() bool

	// Fetch copies bytes of a lent buffer that Borrow cannot address. If it
	// reports false, dst is void and the message must travel in frames.
	Fetch(t Token, off int, dst []byte) bool
}

// Loan is what the sender knows that bears on whether lending pays.
type Loan struct {
	// Idle says that the sender has nothing else to do meanwhile, so the copying
	// that frames would cost it is free.
	Idle bool
	// Written says that the operation has itself just written the buffer.
	Written bool
}

// Allocator is a Transport that has memory of its own that peers reach without
// a copy.
type Allocator interface {
	// Alloc returns n > 0 zeroed, page-aligned bytes. They stay valid until free
	// is called, even after Close. free is called as a method would be.
	Alloc(n int) (buf []byte, free func(), err error)
}

// Pinner is a Transport that moves a buffer faster if it knows it in advance.
// The functions that it returns are called as its methods are, once no transfer
// uses the buffer, and do nothing after Close.
type Pinner interface {
	// Pin prepares buf, whatever that costs, until unpin.
	Pin(buf []byte) (unpin func(), err error)

	// TryPin prepares buf until unpin if that fits the transport's own budget.
	// Otherwise unpin is nil.
	TryPin(buf []byte) (unpin func())
}
