package fuzz

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/oracle"
	"github.com/rondo-hpc/rondo/internal/seeded"
	"github.com/rondo-hpc/rondo/nbc"
)

// FuzzCollectives checks a few random collectives, all outstanding at once, against the
// oracle, over a transport that delays, refuses and misaligns.
func FuzzCollectives(f *testing.F) {
	for seed := range uint64(12) {
		f.Add(seed, seed, uint8(seed))
	}
	f.Fuzz(func(t *testing.T, cases, network uint64, ranks uint8) {
		require.NoError(t, nbc.Run(t.Context(), 1+int(ranks%9), func(ctx context.Context, c *nbc.Comm) error {
			o := oracle.New(c)
			var calls [6]*oracle.Call
			for i := range calls {
				var err error
				if calls[i], err = o.Start(ctx, oracle.Draw(cases*uint64(len(calls))+uint64(i), c.Size(), 20_000)); err != nil {
					return err
				}
			}
			for i := range calls {
				if err := calls[(i+c.Rank())%len(calls)].Wait(ctx); err != nil {
					return err
				}
			}
			return o.Close()
		}, nbc.WithTransport(seeded.Name), nbc.WithDevice(strconv.FormatUint(network, 10))))
	})
}
