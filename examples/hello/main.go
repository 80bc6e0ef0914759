// Command hello adds up a number from every rank.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/rondo-hpc/rondo/nbc"
)

func main() {
	err := nbc.Main(context.Background(), func(ctx context.Context, c *nbc.Comm) error {
		sum := []int{c.Rank() + 1}
		req := nbc.Iallreduce(c, sum, sum, nbc.Sum) // returns at once, so compute here
		if err := req.Wait(ctx); err != nil {
			return err
		}
		fmt.Printf("rank %d of %d: the sum is %d\n", c.Rank(), c.Size(), sum[0])
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}
