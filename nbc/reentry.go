package nbc

import (
	"cmp"
	"errors"

	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// An operator runs with its rank's lock held, so a call that it makes on that rank
// would wait for ever. The lock records no owner, which would slow every call. Instead
// a caller that has waited long looks for an operator on its own stack.

var errReentry = errors.New("the operator called the library, which can do nothing until the operator returns")

// acquire takes the lock, or ends the operator that is waiting for it.
func (n *node) acquire() { n.acquireToAbort(nil) }

// acquireToAbort is acquire for a caller that may have its own cause to fail with.
func (n *node) acquireToAbort(cause error) {
	n.acquireWatching(func() {
		if calledFrom(engine.OperatorCaller) {
			panic(engine.EndOperator{Cause: cmp.Or(cause, errReentry)})
		}
	})
}
