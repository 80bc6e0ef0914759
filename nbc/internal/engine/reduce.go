package engine

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc/schedule"
)

// Reducer is an operator bound to an element type.
type Reducer struct {
	Combine func(dst, a, b []byte) // gets whole, aligned elements
	Size    int
	Align   uintptr
}

// whole rounds n down to whole elements.
func (r *Reducer) whole(n int) int {
	if r.Size&(r.Size-1) == 0 {
		return n &^ (r.Size - 1)
	}
	return n - n%r.Size
}

// reduceIncoming combines the next bytes of a message with the local operand. A
// frame may end inside an element, and have any alignment.
func (e *Engine) reduceIncoming(t *transfer, data []byte) {
	r := &t.op.program.Reducer
	if split := t.done - r.whole(t.done); split > 0 {
		n := copy(t.held[split:], data)
		if split+n == r.Size {
			e.combineIncoming(t, t.done-split, t.held)
		}
		t.done, data = t.done+n, data[n:]
	}
	if n := r.whole(len(data)); n > 0 {
		elements := data[:n]
		if memory.Address(elements)&(r.Align-1) != 0 {
			elements = e.bounceBuffer(n)
			copy(elements, data)
		}
		e.combineIncoming(t, t.done, elements)
		t.done, data = t.done+n, data[n:]
	}
	if len(data) > 0 {
		if e.extend(t).held == nil {
			t.held = e.buffers.get(r.Size)
		}
		t.done += copy(t.held, data)
	}
}

func (e *Engine) combineIncoming(t *transfer, offset int, incoming []byte) {
	a, b := t.local.bytes(offset, len(incoming)), incoming
	if t.order == schedule.IncomingFirst {
		a, b = b, a
	}
	e.combine(t.op, t.data.bytes(offset, len(incoming)), a, b)
}

// OperatorCaller names the method that is on the stack of a goroutine that is running an
// operator.
var OperatorCaller = reflect.TypeFor[Engine]().PkgPath() + ".(*Engine).combine"

// EndOperator is a panic's value that fails the engine of the running operator, with
// nothing added to the cause.
type EndOperator struct{ Cause error }

// combine runs the operator, which may be the user's.
func (e *Engine) combine(op *Operation, dst, a, b []byte) {
	if e.Fault != nil {
		return
	}
	returned := false
	defer func() {
		if !returned {
			e.operatorFailed(op, recover())
		}
	}()
	op.program.Reducer.Combine(dst, a, b)
	returned = true
}

func (e *Engine) operatorFailed(op *Operation, value any) {
	if end, ok := value.(EndOperator); ok {
		e.setFault(&Fault{Kind: Broken, Op: op, Err: end.Cause})
		return
	}
	if value == nil { // runtime.Goexit: no call on this goroutine will return
		e.setFault(&Fault{Kind: Broken, Op: op, Err: errors.New("the operator ended its goroutine")})
		if e.borrowed != nil {
			e.borrowed.Return()
		}
		e.abandoned()
		return
	}
	cause, ok := value.(error)
	if !ok {
		cause = fmt.Errorf("%v", value)
	}
	e.setFault(&Fault{Kind: Broken, Op: op, Err: fmt.Errorf("the operator panicked: %w", cause)})
}
