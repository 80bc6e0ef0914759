package nbc

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/transport"
)

// Make returns n zeroed elements in memory that peers and the NIC reach without a
// copy, wherever that is the quicker way. The job's other ranks can read it.
//
// The slice stays valid until [Free], even after Close. The garbage collector does
// not free it. A lack of memory is an error that leaves the job running.
func Make[T any](c *Comm, n int) ([]T, error) {
	buf, err := c.make(elementOf(reflect.TypeFor[T]()), n)
	if err != nil {
		return nil, err
	}
	if len(buf) == 0 {
		return make([]T, n), nil
	}
	return memory.Elements[T](buf, n), nil
}

// Free gives back a slice from [Make], once the operations and plans that use it have
// finished. The program must not touch it again. Free ignores any other slice.
func Free[T any](buf []T) {
	whole := memory.Bytes(buf[:cap(buf)])
	entry, _ := allocations.Load(memory.Address(whole))
	if a, ok := entry.(*allocation); ok && len(a.bytes) == len(whole) && allocations.CompareAndDelete(memory.Address(whole), a) {
		a.free()
	}
}

// maxMake is more than any machine has, and less than would make Go panic.
const maxMake = min(1<<44, math.MaxInt/2)

var (
	allocations sync.Map // by address
	liveNodes   sync.Map // as keys; a process's ranks may use each other's memory
)

// allocation is memory that needs more than the garbage collector to free it.
type allocation struct {
	owner *node
	bytes []byte
	undo  []func() // last first
}

func (c *Comm) make(e *element, count int) ([]byte, error) {
	n := c.node
	n.enter()
	defer n.leave()
	switch {
	case !c.open():
		return nil, c.unusable("Make")
	case e.err != nil:
		return nil, c.invalid("Make", e.err)
	case count < 0 || count > maxMake/max(e.size, 1):
		return nil, c.invalid("Make", fmt.Errorf("cannot make %d elements of %d bytes", count, e.size))
	case count*e.size == 0:
		return nil, nil
	}
	a := &allocation{owner: n}
	if err := a.obtain(count * e.size); err != nil {
		a.release()
		return nil, fmt.Errorf("nbc: Make of %d bytes: %w", count*e.size, err)
	}
	if len(a.undo) > 0 {
		allocations.Store(memory.Address(a.bytes), a)
	}
	return a.bytes, nil
}

func (a *allocation) obtain(size int) error {
	if err := memory.CheckAvailable(size); err != nil {
		return err
	}
	for _, t := range a.owner.transports {
		if allocator, ok := t.(transport.Allocator); ok && a.bytes == nil {
			bytes, free, err := allocator.Alloc(size)
			if err != nil {
				return err
			}
			a.bytes, a.undo = bytes, append(a.undo, free)
		}
	}
	if a.bytes == nil {
		a.bytes = memory.Aligned(size)
	}
	for _, t := range a.owner.transports {
		if pinner, ok := t.(transport.Pinner); ok {
			unpin, err := pinner.Pin(a.bytes)
			if err != nil {
				return err
			}
			a.undo = append(a.undo, unpin)
		}
	}
	return nil
}

func (a *allocation) release() {
	for _, undo := range slices.Backward(a.undo) {
		undo()
	}
}

func (a *allocation) free() {
	for key := range liveNodes.Range {
		if finished := key.(*node).user(a.bytes); finished != nil {
			go func() {
				<-finished
				a.free()
			}()
			return
		}
	}
	a.owner.enter()
	a.release()
	a.owner.leave()
}

// user returns a channel that closes when some operation or plan that uses buf has
// finished, or nil if there is none.
func (n *node) user(buf []byte) <-chan struct{} {
	n.enter()
	defer n.leave()
	if op := n.engine.Using(buf); op != nil {
		return op.Done()
	}
	for p := range n.plans {
		if p.stages.Uses(buf) {
			return p.released
		}
	}
	return nil
}
