package nbc

import (
	"cmp"
	"errors"
	"sync"

	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// An operator runs with its rank's lock held, so a call that it makes on that rank
// would wait for ever. The lock records no owner, which would slow every call. Instead
// a caller that has waited long finds out from its stack which locks it holds.

var (
	errReentry      = errors.New("the operator called the library on its own rank, which can do nothing until the operator returns")
	errOperatorRing = errors.New("the operator called the library on another rank, which is waiting for that operator to return")
)

// acquire takes the lock, or ends the operator that would wait for it for ever.
func (n *node) acquire() { n.acquireToAbort(nil) }

// acquireToAbort is acquire for a caller that may have its own cause to fail with.
func (n *node) acquireToAbort(cause error) {
	var holding []*node
	defer func() { stalledOperators.forget(holding) }()
	n.acquireWatching(func() {
		if holding == nil {
			holding = ranksInOperator()
		}
		for _, own := range holding {
			if err := own.deadlockOn(n); err != nil {
				own.engine.EndOperator(cmp.Or(cause, err))
			}
		}
	})
}

// ranksInOperator returns the ranks whose operators this goroutine is running.
func ranksInOperator() (ranks []*node) {
	if !calledFrom(engine.OperatorCaller) {
		return nil
	}
	stack := currentTraceback()
	for key := range liveNodes.Range {
		if n := key.(*node); stack.hasCall(engine.OperatorCaller, n.engine) {
			ranks = append(ranks, n)
		}
	}
	return ranks
}

// deadlockOn says why n's operator must stop waiting for a rank's lock, or returns nil.
func (n *node) deadlockOn(wanted *node) error {
	if wanted == n {
		return errReentry
	}
	// A failing rank keeps its lock until no operator reads its buffers.
	failing := n.job.Failure() != nil && wanted.job.Failure() != nil
	if failing || !stalledOperators.add(n, wanted) {
		return errOperatorRing
	}
	return nil
}

// waitGraph holds the rank that each rank's operator waits for. It has no cycle.
type waitGraph struct {
	mutex  sync.Mutex
	awaits map[*node]*node
}

var stalledOperators = waitGraph{awaits: map[*node]*node{}}

// add reports false, and adds nothing, if the wait would close a cycle.
func (g *waitGraph) add(waiter, wanted *node) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for n := wanted; n != nil; n = g.awaits[n] {
		if n == waiter {
			return false
		}
	}
	g.awaits[waiter] = wanted
	return true
}

func (g *waitGraph) forget(waiters []*node) {
	for _, waiter := range waiters {
		g.mutex.Lock()
		delete(g.awaits, waiter)
		g.mutex.Unlock()
	}
}
