package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/memory"
	"github.com/rondo-hpc/rondo/internal/oracle"
	"github.com/rondo-hpc/rondo/internal/testenv"
	"github.com/rondo-hpc/rondo/nbc"
)

// Ranks with CPUs of their own lend only the longest buffers, and ranks that
// share one lend far shorter ones.
func TestCrossMemoryReadsDenied(t *testing.T) {
	t.Parallel()
	needProcesses(t)
	testenv.Need(t, "taskset")
	var allowed unix.CPUSet
	require.NoError(t, unix.SchedGetaffinity(0, &allowed))
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	oneCPU := func(int) []string { return []string{"taskset", "-c", fmt.Sprint(cpu)} }
	for name, s := range map[string]setup{
		"roomy":           {script: script{Play: deniedReads, Bytes: 8 << 20}, size: 2},
		"crowded":         {script: script{Play: deniedReads, Bytes: 1 << 20}, size: 3, prefix: oneCPU},
		"after some work": {script: script{Play: deniedReads, Bytes: 1 << 20, Cases: 1}, size: 2, prefix: oneCPU},
	} {
		t.Run(name, func(t *testing.T) {
			s.transport = "shm"
			requireSuccess(t, start(t, s).reports())
		})
	}
}

// playDeniedReads checks rounds of long collectives with blocks of Bytes. After
// Cases rounds the rank may no longer read its peers' memory.
func playDeniedReads(ctx context.Context, a *actor) error {
	o := oracle.New(a.comm)
	for round := range 3 {
		if round == a.Cases {
			if err := denyCrossMemoryReads(); err != nil {
				return err
			}
		}
		for _, k := range []oracle.Case{
			{Op: coll.Bcast, Count: 8 << 20, Root: round % a.comm.Size()},
			{Op: coll.Alltoall, Count: a.Bytes},
			{Op: coll.NeighborAllgather, Count: a.Bytes}, // its blocks go whole, not in segments
			{Op: coll.Allreduce, Count: a.Bytes * a.comm.Size()},
		} {
			k.Element, k.Seed = oracle.ByteSum, uint64(round)
			if err := o.Run(ctx, k); err != nil {
				return err
			}
		}
	}
	return o.Close()
}

func TestMadeMemoryLastsUntilFree(t *testing.T) {
	t.Parallel()
	requireSuccess(t, start(t, setup{script: script{Play: makeAndFree, Bytes: 4 << 20}, size: 2, transport: "shm"}).reports())
}

// playMakeAndFree frees three buffers of Bytes: one that a send is using, one
// that a receive uses until Close drops it, and one after Close.
func playMakeAndFree(ctx context.Context, a *actor) error {
	c, peer := a.comm, 1-a.Rank
	var made [3][]byte
	var mappings [3]string
	for i := range made {
		var err error
		if made[i], err = nbc.Make[byte](c, a.Bytes); err != nil {
			return err
		}
		mappings[i] = mappingOf(made[i])
	}
	sent, dropped, kept := made[0], made[1], made[2]
	for i := range sent {
		sent[i] = byte(i%251 + a.Rank)
	}
	send, unmatched := nbc.Isend(c, sent, peer, 0), nbc.Irecv(c, dropped, peer, 1)
	nbc.Free(sent)
	nbc.Free(dropped)
	for _, mapping := range mappings {
		if !slices.Contains(resources(), mapping) {
			return errors.New("a buffer that is in use is not mapped")
		}
	}
	if err := playBarrier(ctx, a); err != nil { // both have freed before either receives
		return err
	}
	if err := nbc.WaitAll(ctx, send, nbc.Irecv(c, kept, peer, 0)); err != nil {
		return err
	}
	if err := errors.Join(awaitUnmapped(mappings[0]), c.Close(), awaitUnmapped(mappings[1])); err != nil {
		return err
	}
	if err := unmatched.Wait(ctx); !errors.Is(err, nbc.ErrClosed) {
		return errors.Join(errors.New("Close did not drop the receive"), err)
	}
	for i := range kept {
		if kept[i] != byte(i%251+peer) {
			return fmt.Errorf("%w: byte %d after Close", oracle.ErrWrong, i)
		}
	}
	clear(kept)
	nbc.Free(kept) // every report checks that no mapping is left
	return nil
}

func TestLongRunsHoldNoMoreDescriptorsOrMappings(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"shm", "tcp"} {
		requireSuccess(t, start(t, setup{script: script{Play: churn, Cases: 300, Bytes: 96 << 10}, size: 3, transport: name}).reports())
	}
}

// playChurn makes a communicator, Bytes of memory and a plan Cases times. It leaves
// freeing the plan to Close.
func playChurn(ctx context.Context, a *actor) error {
	var warm []string
	for i := range a.Cases {
		grid, err := a.comm.Cart(ctx, []int{a.comm.Size()}, []bool{true})
		if err != nil {
			return err
		}
		buf, err := nbc.Make[byte](grid, a.Bytes)
		if err != nil {
			return err
		}
		third := a.Bytes / 3
		plan, err := nbc.Prepare(ctx, grid, func(c *nbc.Comm) { nbc.IneighborAllgather(c, buf[third:], buf[:third]) })
		if err != nil {
			return err
		}
		if err := errors.Join(plan.Start().Wait(ctx), plan.Start().Wait(ctx), grid.Close()); err != nil {
			return err
		}
		if nbc.Free(buf); i == a.Cases/10 {
			warm = resources()
		}
	}
	if held := resources(); len(held) > len(warm) {
		return fmt.Errorf("the rank held %q, and later %q", warm, held)
	}
	return nil
}

// mappingOf returns the entry of resources that starts at buf, if there is one.
func mappingOf(buf []byte) string {
	for _, r := range resources() {
		if strings.HasPrefix(r, fmt.Sprintf("%08x-", memory.Address(buf))) {
			return r
		}
	}
	return ""
}

func awaitUnmapped(mapping string) error {
	for began := time.Now(); slices.Contains(resources(), mapping); time.Sleep(time.Millisecond) {
		if time.Since(began) > prompt {
			return fmt.Errorf("a freed buffer is still mapped: %s", mapping)
		}
	}
	return nil
}
