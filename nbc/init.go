package nbc

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rondo-hpc/rondo/nbc/internal/job"
)

// Init joins the job that launched this process, and returns the communicator of
// all its ranks. Without a launcher, that is a job of one rank. ctx bounds only
// the joining. The program must call [Comm.Close] before it exits.
func Init(ctx context.Context, opts ...Option) (*Comm, error) {
	n, err := join(ctx, opts)
	if err != nil {
		return nil, err
	}
	return n.open(ctx)
}

// Main is [Run] for ranks that are processes: it calls [Init], f and [Comm.Close],
// and aborts the job as Run does. So one function can serve a program and its tests.
func Main(ctx context.Context, f func(context.Context, *Comm) error, opts ...Option) error {
	n, err := join(ctx, opts)
	if err == nil {
		n.run(ctx, f, &err)
	}
	return err
}

func join(ctx context.Context, opts []Option) (*node, error) {
	s := readSettings(opts)
	j, err := job.Join(ctx, job.Options{Timeout: s.joinTimeout, Interface: s.iface})
	if f, ok := errors.AsType[*job.Failure](err); ok && s.invalid == nil {
		return nil, errorOfFailure(f).in("Init", 0)
	}
	if err != nil {
		return nil, fmt.Errorf("nbc: Init: %w", errors.Join(s.invalid, err))
	}
	return newNode(j, s, nil), nil
}

// MaxGoroutineRanks is the most ranks that [Run] starts.
const MaxGoroutineRanks = 1024

// Run runs f on each of a number of ranks that are goroutines, closes their
// communicators, and returns the job's first failure.
//
// A rank that returns an error, panics or calls [runtime.Goexit], as t.Fatal does,
// aborts the rest, and so does the end of ctx. The context that f gets ends when
// the job fails.
func Run(ctx context.Context, ranks int, f func(context.Context, *Comm) error, opts ...Option) error {
	s := readSettings(opts)
	err := s.invalid
	if ranks < 1 || ranks > MaxGoroutineRanks {
		err = fmt.Errorf("%d ranks is not from 1 to %d", ranks, MaxGoroutineRanks)
	} else if f == nil {
		err = errors.New("the function is nil")
	}
	if err != nil {
		return &Error{Kind: ErrArgument, Op: "Run", Err: err}
	}
	jobs := job.Local(ranks)
	causes := make([]*Error, ranks)
	errs := make([]error, ranks)
	var running sync.WaitGroup
	for rank, j := range jobs {
		running.Go(func() { newNode(j, s, causes).run(ctx, f, &errs[rank]) })
	}
	running.Wait()
	if failure := jobs[0].Failure(); failure != nil && causes[failure.Rank] != nil {
		return causes[failure.Rank]
	}
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// run stores its result rather than return it, since f may never return.
func (n *node) run(ctx context.Context, f func(context.Context, *Comm) error, result *error) {
	rankCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	n.onFailure = cancel
	c, err := n.open(ctx)
	if err != nil {
		*result = err
		return
	}
	defer context.AfterFunc(ctx, func() { c.Abort(context.Cause(ctx)) })()

	err = errors.New("its goroutine exited")
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
		if err != nil {
			// A panic inside the library leaves the rank locked. It must not become a hang.
			stuck := time.AfterFunc(time.Minute, func() { panic(err) })
			c.Abort(err)
			stuck.Stop()
		}
		if *result = c.Close(); *result == nil {
			*result = err // it came after f closed c itself
		}
	}()
	err = f(rankCtx, c)
}
