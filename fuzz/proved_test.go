package fuzz

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/nbc"
	"github.com/rondo-hpc/rondo/nbc/schedule"
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
	_ "github.com/rondo-hpc/rondo/transport/verbs/model"
)

// An affine is the map x → f[0]·x + f[1]. Composing them is associative but not commutative.
type affine [smallElem]byte

func (f affine) then(g affine) affine { return affine{f[0] * g[0], f[1]*g[0] + g[1]} }

var compose = nbc.NewOp("compose", false, func(dst, a, b []affine) {
	for i := range dst {
		dst[i] = a[i].then(b[i])
	}
})

// FuzzProvedJob runs any job that the checker passes. It must finish, with the
// results that the checker foretold.
func FuzzProvedJob(f *testing.F) {
	for seed, proved := 0, 0; proved < 24; seed++ {
		if data := randomChoices(seed); len(data) > 40 && check.Job(smallJob(f, data), nil) == nil {
			f.Add(data, byte(proved))
			proved++
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, transport byte) {
		job := smallJob(t, data)
		outputs, err := check.Results(job)
		if err != nil {
			return
		}
		type buffers [smallBuffers][smallLen]byte
		before := make([]buffers, len(job))
		contents := memory.Bytes(before)
		_, _ = rand.NewChaCha8([32]byte{}).Read(contents)
		for i := 0; i < len(contents); i += smallElem {
			contents[i] |= 1 // an invertible map loses nothing of what came before it
		}
		got, want := slices.Clone(before), slices.Clone(before)
		for _, o := range outputs {
			for i := range o.Len {
				result, within := affine{1, 0}, (o.From[0].Offset+i)%smallElem
				for _, in := range o.From {
					result = result.then(affine(before[in.Rank][in.Buffer][in.Offset+i-within:]))
				}
				want[o.Rank][o.Buffer][o.Offset+i] = result[within]
			}
		}

		require.NoError(t, runJob(t, len(job), transport, func(ctx context.Context, c *nbc.Comm) error {
			var views []nbc.View
			for i := range smallBuffers {
				views = append(views, nbc.Contiguous(memory.Elements[affine](got[c.Rank()][i][:], smallLen/smallElem)))
			}
			return nbc.Istart(c, job[c.Rank()], compose, views...).Wait(ctx)
		}), schedule.Format(job))
		require.Equal(t, want, got, schedule.Format(job))
	})
}

// runJob runs goroutine ranks on the transport that choice picks, and makes a hang an error.
func runJob(t *testing.T, size int, choice byte, f func(context.Context, *nbc.Comm) error) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return nbc.Run(ctx, size, f, nbc.WithTransport([]string{"shm", "verbs-model"}[choice%2]))
}
