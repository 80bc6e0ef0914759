package verbs

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// Address returns the number by which a device knows buf's first byte. It is
// good for as long as buf is registered.
func Address(buf []byte) uint64 { return uint64(memory.Address(buf)) }

// registry keeps track of the registrations of callers' buffers. None outlives
// the call or operation that holds its buffer: Go may give a freed address new
// pages, and the device would go on using the old ones.
type registry struct {
	device     Device
	budget     uint64   // bytes left for single transfers and TryPin
	pins       []*lease // by start
	unreleased error    // what went wrong in freeing, for Close to report
}

// lease is a share in a registration. A transfer holds one, so that it may
// outlast the pin in which it found its buffer.
type lease struct {
	Region
	start, end uint64
	cost       uint64 // to the budget
	holders    int
}

// acquire finds buf in a pin, or else registers it within the budget. It returns
// nil if it can do neither.
func (m *registry) acquire(buf []byte, writable bool) *lease {
	start := Address(buf)
	for _, l := range slices.Backward(m.pins[:m.after(start)]) {
		if start+uint64(len(buf)) <= l.end {
			l.holders++
			return l
		}
	}
	return m.registerInBudget(buf, writable)
}

// after returns the position of the first pin that starts above an address.
func (m *registry) after(address uint64) int {
	return sort.Search(len(m.pins), func(i int) bool { return m.pins[i].start > address })
}

func (m *registry) register(buf []byte, writable bool, cost uint64) (*lease, error) {
	region, err := m.device.Register(buf, writable)
	if err != nil {
		return nil, err
	}
	m.budget -= cost
	return &lease{region, Address(buf), Address(buf) + uint64(len(buf)), cost, 1}, nil
}

func (m *registry) registerInBudget(buf []byte, writable bool) *lease {
	cost := wholePages(int(Address(buf)%uint64(os.Getpagesize())) + len(buf))
	if cost > m.budget {
		return nil
	}
	l, _ := m.register(buf, writable, cost) // others pin memory too, and frames need none
	return l
}

func (m *registry) release(l *lease) {
	if l.holders--; l.holders == 0 {
		m.unreleased = errors.Join(m.unreleased, l.Release())
		m.budget += l.cost
	}
}

func (m *registry) keep(l *lease) (unpin func()) {
	m.pins = slices.Insert(m.pins, m.after(l.start), l)
	return func() {
		if i := slices.Index(m.pins, l); i >= 0 { // not after Close
			m.pins = slices.Delete(m.pins, i, i+1)
			m.release(l)
		}
	}
}

// Pin implements transport.Pinner.
func (m *registry) Pin(buf []byte) (unpin func(), err error) {
	if m.device == nil || len(buf) == 0 {
		return func() {}, nil
	}
	l, err := m.register(buf, true, 0)
	if err != nil {
		return nil, fmt.Errorf("pinning %d bytes for RDMA: %w", len(buf), err)
	}
	return m.keep(l), nil
}

// TryPin implements transport.Pinner.
func (m *registry) TryPin(buf []byte) (unpin func()) {
	if len(buf) == 0 {
		return nil
	}
	l := m.acquire(buf, true)
	switch {
	case l == nil:
		return nil
	case l.cost == 0: // the caller of Pin may unmap it, so it must not linger here
		m.release(l)
		return func() {}
	}
	return m.keep(l)
}

func (m *registry) unpinAll() error {
	for _, l := range m.pins {
		m.release(l)
	}
	err := m.unreleased
	*m = registry{}
	return err
}
