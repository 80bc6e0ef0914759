// Package oracle checks the collectives against a naive twin.
//
// A [Case] fixes every rank's input, so each rank works out alone what it must
// receive. It then checks its results, the guard values round them, and that
// its sources are as they were. All ranks must start the same cases in the same
// order. The package does not import testing, so that real processes can use it.
package oracle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rondo-hpc/rondo/nbc"
)

// ErrWrong is wrapped by the error of a call that succeeded with wrong data.
var ErrWrong = errors.New("wrong data")

// An Oracle makes one rank's calls. It is not safe for concurrent use, but its
// Calls are independent of it and of each other.
type Oracle struct {
	comm       *nbc.Comm
	topologies [NumTopologies]*nbc.Comm // each is derived when first needed
}

// New returns an Oracle that calls on c, and on topologies derived from it.
func New(c *nbc.Comm) *Oracle { return &Oracle{comm: c} }

// Close closes the communicators that o derived, and leaves its own open.
func (o *Oracle) Close() error {
	var errs []error
	for _, c := range o.topologies {
		if c != nil {
			errs = append(errs, c.Close())
		}
	}
	return errors.Join(errs...)
}

// Run starts k, waits for it and checks it.
func (o *Oracle) Run(ctx context.Context, k Case) error {
	call, err := o.Start(ctx, k)
	if err != nil {
		return err
	}
	return call.Wait(ctx)
}

// RunTogether starts all the cases, and then ends them in an order that differs
// between neighbouring ranks.
func RunTogether(ctx context.Context, c *nbc.Comm, cases ...Case) error {
	o := New(c)
	calls := make([]*Call, len(cases))
	for i, k := range cases {
		var err error
		if calls[i], err = o.Start(ctx, k); err != nil {
			return err
		}
	}
	if c.Rank()%2 == 1 {
		slices.Reverse(calls)
	}
	for _, call := range calls {
		if err := call.Wait(ctx); err != nil {
			return err
		}
	}
	return o.Close()
}

// Start fills k's buffers and starts its collective. It waits for other ranks
// only for the first case on each topology, and for a plan, of which it also
// checks every start but the last.
func (o *Oracle) Start(ctx context.Context, k Case) (*Call, error) {
	call := &Call{Case: k, rank: o.comm.Rank(), size: o.comm.Size()}
	if err := o.start(ctx, call); err != nil {
		call.release()
		return nil, call.describe(err)
	}
	return call, nil
}

func (o *Oracle) start(ctx context.Context, call *Call) error {
	c, err := o.commFor(ctx, call.Case)
	if err != nil {
		return err
	}
	start, err := elements[call.Case.Element].setUp(c, call, 0)
	if err != nil {
		return err
	}
	if call.Case.Starts == 0 {
		call.Request = start(c)
		return nil
	}
	if call.plan, err = nbc.Prepare(ctx, c, func(c *nbc.Comm) { start(c) }); err != nil {
		return err
	}
	call.Request = call.plan.Start()
	for call.turn+1 < call.Case.Starts {
		if err := call.restart(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (o *Oracle) commFor(ctx context.Context, k Case) (c *nbc.Comm, err error) {
	if !k.Op.Neighborhood() {
		return o.comm, nil
	}
	if o.topologies[k.Topology] == nil {
		o.topologies[k.Topology], err = k.Topology.derive(ctx, o.comm)
	}
	return o.topologies[k.Topology], err
}

// A Call is a started Case. End it with one call of Wait.
type Call struct {
	Case    Case
	Request nbc.Request

	rank, size int
	buffers    []checked
	plan       *nbc.Plan
	turn       int // how often the plan was started before
}

// Wait waits for the request, checks the buffers and frees them. Its error
// gives the case, and wraps either the request's own error or [ErrWrong].
func (c *Call) Wait(ctx context.Context) error {
	defer c.release()
	if err := c.Request.Wait(ctx); err != nil {
		return c.describe(err)
	}
	if err := c.check(); err != nil {
		return c.describe(err)
	}
	return nil
}

func (c *Call) check() error {
	for _, b := range c.buffers {
		if err := b.check(); err != nil {
			return err
		}
	}
	return nil
}

func (c *Call) describe(err error) error {
	return fmt.Errorf("rank %d of %d, start %d of case %+v: %w", c.rank, c.size, c.turn+1, c.Case, err)
}

func (c *Call) release() {
	if c.plan != nil {
		c.plan.Free()
	}
	for _, b := range c.buffers {
		b.free()
	}
	c.plan, c.buffers = nil, nil
}
