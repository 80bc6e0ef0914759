package model

// AccessKind is what an instruction does, as far as the adapter cares.
type AccessKind uint8

// A fence also serves as a barrier.
const (
	Barrier       AccessKind = iota // orders stores to host memory
	Fence                           // also drains write-combining buffers
	StoreRecord                     // to the doorbell record
	StoreRegister                   // Size bytes at Offset of the register's half
	LoadRegister
)

// Access is one step of a trace.
type Access struct {
	Kind         AccessKind
	Offset, Size int
}

// CheckTrace judges what one CPU did to post a request that is already in the
// ring. Memory does not show this, so the trace comes from single-stepping.
// A CPU with orderedStores needs no barrier between the ring and the record.
func CheckTrace(trace []Access, orderedStores bool) error {
	ringVisible, recorded, fenced, written := orderedStores, false, false, 0
	for _, a := range trace {
		switch a.Kind {
		case Barrier:
			ringVisible = true
		case Fence:
			ringVisible, fenced = true, true
		case StoreRecord:
			if !ringVisible {
				return ErrNoFence
			}
			recorded, fenced = true, false
		case StoreRegister:
			switch {
			case !recorded:
				return ErrStaleRecord
			case written == 0 && !fenced:
				return ErrNoFence
			case a.Offset != written || a.Size == 0 || a.Size%word != 0:
				return ErrUnordered
			}
			written, fenced = written+a.Size, false
		case LoadRegister:
			return ErrRead
		}
	}
	switch {
	case written == 0 || written != word && written%block != 0:
		return ErrPartialBlock
	case !fenced:
		return ErrNoFence
	}
	return nil
}
