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

// Start fills k's buffers and starts its collective. It waits for other ranks
// only for a planned case, and for the first case on each topology.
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
	start, err := elements[call.Case.Element].setUp(c, call)
	if err != nil {
		return err
	}
	if !call.Case.Planned {
		call.Request = start(c)
		return nil
	}
	if call.plan, err = nbc.Prepare(ctx, c, func(c *nbc.Comm) { start(c) }); err != nil {
		return err
	}
	// A first run on zeros exposes a plan that keeps anything between runs.
	var restores []func()
	for _, b := range call.buffers {
		restores = append(restores, b.blank())
	}
	if err := call.plan.Start().Wait(ctx); err != nil {
		return err
	}
	for _, restore := range restores {
		restore()
	}
	call.Request = call.plan.Start()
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
}

// Wait waits for the request, checks the buffers and frees them. Its error
// gives the case, and wraps either the request's own error or [ErrWrong].
func (c *Call) Wait(ctx context.Context) error {
	defer c.release()
	if err := c.Request.Wait(ctx); err != nil {
		return c.describe(err)
	}
	for _, b := range c.buffers {
		if err := b.check(); err != nil {
			return c.describe(err)
		}
	}
	return nil
}

func (c *Call) describe(err error) error {
	return fmt.Errorf("rank %d of %d, case %+v: %w", c.rank, c.size, c.Case, err)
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
