package verbs

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"
)

// memory keeps track of the registrations of callers' buffers. None outlives
// the call or operation that holds its buffer: Go may give a freed address new
// pages, and the device would go on using the old ones.
type memory struct {
	device Device
	budget uint64 // bytes left for leases and TryPin
	pins   []*pin // by start
	err    error  // of releases, for Close to report
}

type pin struct {
	start, end uint64
	lease
}

// lease gives one operation the keys to its buffer. Release is nil if they
// belong to a pin.
type lease struct {
	Region
	cost uint64
}

// acquire finds buf in a pin, or else registers it within the budget.
func (m *memory) acquire(buf []byte, writable bool) (lease, bool) {
	start := Address(buf)
	for _, p := range slices.Backward(m.pins[:m.after(start)]) {
		if start+uint64(len(buf)) <= p.end {
			return lease{Region: Region{LocalKey: p.LocalKey, RemoteKey: p.RemoteKey}}, true
		}
	}
	return m.registerInBudget(buf, writable)
}

// after returns the position of the first pin that starts above an address.
func (m *memory) after(address uint64) int {
	return sort.Search(len(m.pins), func(i int) bool { return m.pins[i].start > address })
}

func (m *memory) registerInBudget(buf []byte, writable bool) (lease, bool) {
	cost := wholePages(int(Address(buf)%uint64(os.Getpagesize())) + len(buf))
	if cost > m.budget {
		return lease{}, false
	}
	region, err := m.device.Register(buf, writable)
	if err != nil { // others pin memory too, and frames need none
		return lease{}, false
	}
	m.budget -= cost
	return lease{region, cost}, true
}

func (m *memory) release(l lease) {
	if l.Release != nil {
		m.err = errors.Join(m.err, l.Release())
		m.budget += l.cost
	}
}

func (m *memory) keep(buf []byte, l lease) (unpin func()) {
	p := &pin{Address(buf), Address(buf) + uint64(len(buf)), l}
	m.pins = slices.Insert(m.pins, m.after(p.start), p)
	return func() {
		if i := slices.Index(m.pins, p); i >= 0 {
			m.pins = slices.Delete(m.pins, i, i+1)
			m.release(p.lease)
		}
	}
}

// Pin implements transport.Pinner.
func (m *memory) Pin(buf []byte) (unpin func(), err error) {
	if m.device == nil || len(buf) == 0 {
		return func() {}, nil
	}
	region, err := m.device.Register(buf, true)
	if err != nil {
		return nil, fmt.Errorf("pinning %d bytes for RDMA: %w", len(buf), err)
	}
	return m.keep(buf, lease{Region: region}), nil
}

// TryPin implements transport.Pinner.
func (m *memory) TryPin(buf []byte) (unpin func()) {
	if m.device == nil || len(buf) == 0 {
		return nil
	}
	l, ok := m.registerInBudget(buf, true)
	if !ok {
		return nil
	}
	return m.keep(buf, l)
}

func (m *memory) close() error {
	for _, p := range m.pins {
		m.release(p.lease)
	}
	m.pins, m.device = nil, nil
	return m.err
}
