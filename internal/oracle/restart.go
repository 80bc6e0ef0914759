package oracle

import (
	"context"

	"github.com/rondo-hpc/rondo/nbc"
)

// restart checks a plan's run, and starts it again with new data.
//
// The ranks take turns to be late, and then there is a turn when none is. The
// late rank touches its buffers only after all others have started again, which
// exposes a peer that reads or writes them between this rank's runs.
func (c *Call) restart(ctx context.Context, comm *nbc.Comm) error {
	if err := c.Request.Wait(ctx); err != nil {
		return err
	}
	late := int((c.Case.Seed + uint64(c.turn)) % uint64(c.size+1))
	for peer := 0; c.rank == late && peer < c.size; peer++ {
		if peer == late {
			continue
		}
		if err := nbc.Irecv[byte](comm, nil, peer, 0).Wait(ctx); err != nil {
			return err
		}
	}
	if err := c.check(); err != nil {
		return err
	}
	c.turn++
	if _, err := elements[c.Case.Element].setUp(comm, c, c.turn); err != nil {
		return err
	}
	c.Request = c.plan.Start()
	if c.rank == late || late == c.size {
		return nil
	}
	return nbc.Isend[byte](comm, nil, late, 0).Wait(ctx)
}
