package nbc

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rondo-hpc/rondo/nbc/internal/engine"
)

// Close closes c, and returns the job's failure if there is one. It may be called
// again, with the same result.
//
// The job's communicator, from [Init] or [Run], closes all the others too. It
// finishes started work, ends receives that no message matches with [ErrClosed],
// compares what the ranks called, and returns when all have closed or the job has
// failed.
//
// Any other communicator closes at once, its pending work completes, and its plans are
// freed. Closing the nil that [Comm.Split] may return does nothing.
func (c *Comm) Close() error {
	if c == nil {
		return nil
	}
	n := c.node
	n.enter()
	if c.plan != nil || n.recording > 0 && insideRecord() {
		defer n.leave()
		return c.invalid("Close", errors.New("a communicator cannot close inside record"))
	}
	c.cache = cache{}
	if c.world {
		n.leave()
		n.closeOnce.Do(n.close)
		return n.closeErr
	}
	defer n.leave()
	if !c.group.Closed() {
		n.engine.CloseGroup(c.group)
		for p := range n.plans {
			if p.comm == c {
				p.free()
			}
		}
	}
	if n.err != nil {
		return n.err
	}
	return nil
}

func (n *node) close() {
	ctx := context.Background() // the job's failure ends every wait
	if err := n.finishWork(ctx); err != nil {
		n.abort(n.errorOf(err).in("Close", 0))
	}
	close(n.stop)
	n.stopped.Wait()

	var traceErr error
	if n.tracer != nil {
		traceErr = n.writeTrace(ctx)
	}
	if err := n.job.Leave(ctx); err != nil {
		n.abort(n.errorOf(err))
	}

	n.enter()
	n.ended = true
	if n.linkGrace != nil {
		n.linkGrace.Stop()
	}
	n.engine.Stop(nil)
	for p := range n.plans {
		p.release()
	}
	n.closeErr = errors.Join(traceErr, n.disconnect())
	if n.err != nil {
		n.closeErr = n.err
	}
	n.release()
	n.job.Close()
	liveNodes.Delete(n)
}

// finishWork takes the engine through its stages of closing.
func (n *node) finishWork(ctx context.Context) error {
	n.enter()
	n.engine.Close()
	n.await(n.engine.Settled)
	n.engine.Sync()
	n.await(n.engine.Settled)
	balance := n.engine.Balance()
	n.leave()

	balances, err := exchange(ctx, n, balance)
	if err != nil {
		return err
	}
	var sum uint64
	for _, balance := range balances {
		sum += balance
	}
	if sum != 0 {
		return n.findDifference(ctx)
	}

	n.enter()
	n.engine.DropUnmatched()
	n.await(n.engine.Finished)
	n.leave()
	return nil
}

// findDifference is called by all ranks, when their calls did not balance.
func (n *node) findDifference(ctx context.Context) error {
	n.enter()
	mine := n.engine.Pasts()
	n.leave()
	all, err := exchange(ctx, n, mine)
	if err != nil {
		return err
	}
	type witness struct {
		rank int
		past engine.Past
	}
	first := map[uint64]witness{}
	for rank, pasts := range all {
		for _, past := range pasts {
			w, ok := first[past.Identity]
			if !ok {
				first[past.Identity] = witness{rank, past}
			} else if text := w.past.Compare(w.rank, past, rank); text != "" {
				return &Error{Kind: ErrMismatch, Rank: rank, Peers: []int{w.rank}, Err: errors.New(text)}
			}
		}
	}
	return &Error{Kind: ErrMismatch, Rank: n.rank,
		Err: errors.New("they made different calls, too long ago to quote or on a communicator that is closed")}
}

// writeTrace gathers the ranks' records on rank 0. After a failure it has only its own.
func (n *node) writeTrace(ctx context.Context) error {
	origin := n.tracer.Origin()
	if origins, err := exchange(ctx, n, origin); err == nil {
		origin = slices.MinFunc(origins, time.Time.Compare)
	}
	n.enter()
	mine := n.tracer.Events(origin)
	n.leave()
	parts, err := n.job.Gather(ctx, mine)
	if n.rank != 0 {
		return nil
	}
	if err != nil {
		parts = [][]byte{mine}
	}
	return n.tracer.Write(parts)
}
