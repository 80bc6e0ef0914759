package ibv_test

import (
	"context"
	"fmt"

	"github.com/rondo-hpc/rondo/nbc"
)

import _ "github.com/rondo-hpc/rondo/transport/verbs/ibv"

// With the import above, a job takes RDMA between hosts that have it, and runs as
// before where there is none.
func Example() {
	err := nbc.Run(context.Background(), 2, func(ctx context.Context, c *nbc.Comm) error {
		return nbc.Ibarrier(c).Wait(ctx)
	})
	fmt.Println(err)
	// Output: <nil>
}
