package schedule

// The rules that the builder and the decoder both enforce.

func (h *Header) check() *Error {
	switch {
	case len(h.Name) > MaxName:
		return errorAt(ErrLimit, nameLenAt, "the name has %d bytes; the most is %d", len(h.Name), MaxName)
	case h.Size > MaxRanks:
		return errorAt(ErrLimit, sizeAt, "%d ranks; the most is %d", h.Size, MaxRanks)
	case h.Size < 1:
		return errorAt(ErrInvalid, sizeAt, "a job cannot have %d ranks", h.Size)
	case h.Rank < 0 || h.Rank >= h.Size:
		return errorAt(ErrInvalid, rankAt, "rank %d is not in a job of %d", h.Rank, h.Size)
	}
	return nil
}

func (h *Header) checkPeer(peer int) *Error {
	if uint(peer) < uint(h.Size) && peer != h.Rank {
		return nil
	}
	return h.badPeer(peer)
}

func (h *Header) badPeer(peer int) *Error {
	if peer == h.Rank {
		return invalidStep("rank %d is its own peer; use a copy", peer)
	}
	return invalidStep("peer %d is not in a job of %d", peer, h.Size)
}

// checkReduction checks one input of a reduction against its destination.
func (h *Header) checkReduction(dst, src Operand, n uint64) *Error {
	switch {
	case h.Elem == 0:
		return invalidStep("a reduction needs an element size")
	case !h.whole(dst.Offset, n):
		return invalidStep("%s is not whole, aligned elements of %d bytes", dst.Range(n), h.Elem)
	case !h.whole(src.Offset, n):
		return invalidStep("%s is not whole, aligned elements of %d bytes", src.Range(n), h.Elem)
	case dst != src && overlap(dst, src, n):
		return invalidStep("destination %s partly overlaps input %s", dst.Range(n), src.Range(n))
	}
	return nil
}

func (h *Header) whole(offset, n uint64) bool {
	if mask := h.Elem - 1; h.Elem&mask == 0 {
		return (offset|n)&mask == 0 // division would be most of a step's cost
	}
	return offset%h.Elem == 0 && n%h.Elem == 0
}

func checkOrder(order Order) *Error {
	if order > IncomingFirst {
		return invalidStep("unknown operand order %d", order)
	}
	return nil
}

func checkCopy(dst, src Operand, n uint64) *Error {
	if overlap(dst, src, n) {
		return invalidStep("destination %s overlaps source %s", dst.Range(n), src.Range(n))
	}
	return nil
}

// overlap needs operands that are known to fit, so that its sums cannot wrap.
func overlap(a, b Operand, n uint64) bool {
	return a.Slot == b.Slot && a.Offset < b.Offset+n && b.Offset < a.Offset+n
}

// fits reports whether the n bytes at o end at or before limit.
func (o Operand) fits(n, limit uint64) bool { return n <= limit && o.Offset <= limit-n }
