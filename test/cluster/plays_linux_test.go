package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/internal/oracle"
	"github.com/rondo-hpc/rondo/nbc"
)

// play names what a rank does between Init and Close.
type play string

const (
	randomCases play = "random cases"
	everyOp     play = "every operation"
	everyPlan   play = "every plan"
	barrier     play = "barrier"
	alltoall    play = "alltoall"
	shuffle     play = "shuffle"
	allreduces  play = "allreduces"
	silence     play = "silence"
	firstCall   play = "first call"
	firstInPart play = "first call in a subgroup"
	deniedReads play = "denied reads"
	makeAndFree play = "make and free"
	churn       play = "churn"

	hugeBcast     play = "huge broadcast"
	hugeBcastMade play = "huge broadcast from Make"
)

var plays = map[play]func(context.Context, *actor) error{
	randomCases: playRandomCases,
	everyOp:     playEveryOperation,
	everyPlan:   playEveryPlan,
	barrier:     playBarrier,
	alltoall:    playAlltoall,
	shuffle:     playShuffle,
	allreduces:  playAllreduces,
	silence:     playSilence,
	firstCall:   playFirstCall,
	firstInPart: playFirstCall,
	deniedReads: playDeniedReads,
	makeAndFree: playMakeAndFree,
	churn:       playChurn,

	hugeBcast:     playHugeBcast,
	hugeBcastMade: playHugeBcast,
}

// playRandomCases checks Cases collectives with blocks of up to Bytes, three at
// a time. With no Cases it goes on until the job fails.
func playRandomCases(ctx context.Context, a *actor) error {
	a.announce()
	o := oracle.New(a.comm)
	var calls []*oracle.Call
	var err error
	for n := 0; err == nil && (a.Cases == 0 || n < a.Cases); n++ {
		var call *oracle.Call
		if call, err = o.Start(ctx, oracle.Draw(a.Seed<<32+uint64(n), a.comm.Size(), a.Bytes)); err == nil {
			calls = append(calls, call)
		}
		if len(calls) == 3 {
			err, calls = calls[0].Wait(ctx), calls[1:]
		}
	}
	for _, call := range calls { // after a failure too, as none may succeed with wrong data
		err = errors.Join(err, call.Wait(ctx))
	}
	return cmp.Or(err, o.Close())
}

func playEveryOperation(ctx context.Context, a *actor) error {
	return oracle.EveryOperation(ctx, a.comm)
}

// playEveryPlan checks plans whose blocks are longer than Bytes.
func playEveryPlan(ctx context.Context, a *actor) error {
	return oracle.EveryPlan(ctx, a.comm, a.Bytes)
}

func playBarrier(ctx context.Context, a *actor) error { return nbc.Ibarrier(a.comm).Wait(ctx) }

func (a *actor) checkAlltoall(ctx context.Context) error {
	return oracle.New(a.comm).Run(ctx, oracle.Case{Op: coll.Alltoall, Element: oracle.ByteSum, Count: a.Bytes, Seed: a.Seed})
}

// playAlltoall checks one alltoall with blocks of Bytes, and measures memory
// while all ranks are still alive.
func playAlltoall(ctx context.Context, a *actor) (err error) {
	if err = errors.Join(a.checkAlltoall(ctx), playBarrier(ctx, a)); err == nil {
		a.PSS, err = procBytes("/proc/self/smaps_rollup", "Pss")
	}
	return err
}

// playShuffle checks alltoalls with blocks of Bytes until a rank is told to proceed.
func playShuffle(ctx context.Context, a *actor) error {
	for done := []int{0}; done[0] == 0; a.Seed++ {
		select {
		case <-a.proceed:
			done[0] = 1
		default:
		}
		if err := errors.Join(a.checkAlltoall(ctx), nbc.Iallreduce(a.comm, done, done, nbc.Max).Wait(ctx)); err != nil {
			return err
		}
		if a.Seed == 0 {
			a.announce()
		}
	}
	return nil
}

// playAllreduces checks sums of Bytes until the job fails.
func playAllreduces(ctx context.Context, a *actor) error {
	dst, src := make([]int32, a.Bytes/4), slices.Repeat([]int32{1}, a.Bytes/4)
	for n := 0; ; n++ {
		clear(dst)
		if err := nbc.Iallreduce(a.comm, dst, src, nbc.Sum).Wait(ctx); err != nil {
			return err
		}
		if at := slices.IndexFunc(dst, func(sum int32) bool { return int(sum) != a.comm.Size() }); at >= 0 {
			return fmt.Errorf("%w: element %d is %d", oracle.ErrWrong, at, dst[at])
		}
		if n == 0 {
			a.announce()
		}
	}
}

// playSilence waits for a message from the next rank, which sends none.
func playSilence(ctx context.Context, a *actor) error {
	req := nbc.Irecv(a.comm, make([]byte, 1), (a.Rank+1)%a.comm.Size(), 0)
	a.announce()
	return req.Wait(ctx)
}

const firstCallDeadline = 2 * time.Second

// playFirstCall starts a communicator's first collective when told to proceed.
func playFirstCall(ctx context.Context, a *actor) (err error) {
	c := a.comm
	if a.Play == firstInPart {
		if c, err = c.Split(ctx, 0, 0); err != nil {
			return err
		}
	}
	a.announce()
	<-a.proceed
	ctx, cancel := context.WithTimeout(ctx, firstCallDeadline)
	defer cancel()
	return nbc.Ibarrier(c).Wait(ctx)
}
