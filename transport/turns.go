package transport

// TurnTaker is a Transport whose ranks, when they share CPUs, show each other whose
// turn it is. That only steers waiting, and may be out of date.
type TurnTaker interface {
	// GiveWay calls yield, which lets another rank have this CPU for a while.
	GiveWay(yield func())
}

// Visible is a Link of a TurnTaker.
type Visible interface {
	// Rival reports whether the peer can only ever run in this rank's place.
	Rival() bool

	// Running reports whether the peer has its turn, or is about to get it. A peer
	// that has never given way has none.
	Running() bool
}
