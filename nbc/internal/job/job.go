// Package job forms a job from the processes that a launcher started, and is
// its control plane: small exchanges while starting and ending, and the news
// that a rank has failed.
//
// The ranks form a star round a hub in rank 0. The hub sees every failure in
// one order and passes on only the first, so ranks that exit because of it are
// not blamed. Nothing here runs while the job is idle.
package job

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"sync"
)

// Failure is why a job failed: Rank either called Fail with Report, or was lost.
type Failure struct {
	Rank   int
	Report []byte
	Lost   error // nil if Rank called Fail
}

func (f *Failure) Error() string {
	if f.Lost != nil {
		return fmt.Sprintf("rank %d %v", f.Rank, f.Lost)
	}
	return fmt.Sprintf("rank %d failed the job", f.Rank)
}

func (f *Failure) Unwrap() error { return f.Lost }

var (
	errEnded     = errors.New("this rank has left the job")
	errAbandoned = errors.New("this rank gave up an earlier exchange with the job")
)

// Job is one rank's membership of a job. All ranks call Allgather, Gather and
// Leave in the same order. Any goroutine may call any method.
type Job struct {
	rank, size int
	inProcess  bool
	secret     []byte
	addr       netip.Addr
	hub        port
	// onFailure, if set, runs before anything else in this process hears.
	onFailure func(*Failure)

	exchanging sync.Mutex
	abandoned  bool // guarded by exchanging
	replies    chan message

	// ending settles the job's fate: it fails, or this rank is done with it.
	ending  sync.Once
	failure *Failure
	failed  chan struct{}
	ended   chan struct{}
	closing sync.Once
}

func newJob(rank, size int) *Job {
	return &Job{
		rank: rank, size: size, addr: loopback,
		replies: make(chan message, 1), failed: make(chan struct{}), ended: make(chan struct{}),
	}
}

// Local returns a job whose ranks are goroutines of this process.
func Local(ranks int) []*Job {
	h, secret := newHub(ranks), []byte(rand.Text())
	jobs := make([]*Job, ranks)
	for rank := range jobs {
		j := newJob(rank, ranks)
		j.inProcess, j.secret = true, secret
		h.attach(j)
		jobs[rank] = j
	}
	return jobs
}

// Rank returns this rank's number.
func (j *Job) Rank() int { return j.rank }

// Size returns the number of ranks.
func (j *Job) Size() int { return j.size }

// InProcess reports whether all ranks are goroutines of this process.
func (j *Job) InProcess() bool { return j.inProcess }

// Secret is known to the job's ranks alone, and is fresh for each job.
func (j *Job) Secret() []byte { return j.secret }

// Addr is this rank's address on the route that joined it to the job, or a
// loopback address if the job is confined to one host.
func (j *Job) Addr() netip.Addr { return j.addr }

// Allgather returns every rank's contribution, of up to 256 MiB each.
func (j *Job) Allgather(ctx context.Context, mine []byte) ([][]byte, error) {
	return j.exchange(ctx, kindAllgather, mine)
}

// Gather is Allgather, except that ranks other than 0 get nil.
func (j *Job) Gather(ctx context.Context, mine []byte) ([][]byte, error) {
	return j.exchange(ctx, kindGather, mine)
}

// Leave returns once all ranks have called it, or the job has failed. A rank
// that vanishes before then is lost.
func (j *Job) Leave(ctx context.Context) error {
	_, err := j.exchange(ctx, kindLeave, nil)
	return err
}

func (j *Job) exchange(ctx context.Context, k kind, mine []byte) ([][]byte, error) {
	if len(mine) > maxPart {
		return nil, fmt.Errorf("%v of %d bytes: the limit is %d", k, len(mine), maxPart)
	}
	j.exchanging.Lock()
	defer j.exchanging.Unlock()
	if isClosed(j.ended) {
		return nil, j.endError()
	}
	if j.abandoned {
		return nil, errAbandoned
	}
	j.hub.send(message{kind: k, rank: j.rank, parts: [][]byte{bytes.Clone(mine)}})
	select {
	case reply := <-j.replies:
		return j.open(k, reply)
	case <-j.ended:
		if len(j.replies) > 0 {
			return j.open(k, <-j.replies)
		}
		return nil, j.endError()
	case <-ctx.Done():
		j.abandoned = true
		return nil, context.Cause(ctx)
	}
}

// open checks that reply answers an exchange of kind k.
func (j *Job) open(k kind, reply message) ([][]byte, error) {
	if reply.kind != k || len(reply.parts) != k.replyParts(j.rank, j.size) {
		j.end(&Failure{Lost: fmt.Errorf("answered %v with %v of %d parts", k, reply.kind, len(reply.parts))})
		return nil, j.endError()
	}
	return reply.parts, nil
}

// receive takes a message from the hub. It never blocks.
func (j *Job) receive(m message) {
	if f := m.failure(); f != nil {
		j.end(f)
		return
	}
	select {
	case j.replies <- m:
	default:
		j.end(&Failure{Lost: fmt.Errorf("sent %v unasked", m.kind)})
	}
	if m.kind == kindLeave {
		j.end(nil)
	}
}

// Fail tells every rank that the job has failed, unless it already has. The
// report is cut at 64 KiB. Fail waits for no other rank, only, and briefly, for
// the kernel to take the report, so the process may exit straight afterwards.
func (j *Job) Fail(report []byte) {
	if isClosed(j.ended) {
		return
	}
	m := message{kind: kindFail, rank: j.rank, parts: [][]byte{bytes.Clone(report[:min(len(report), maxReport)])}}
	j.hub.send(m)
	flush(briefly, j.hub)
	j.end(m.failure())
}

// Failed is closed when this rank learns that the job has failed.
func (j *Job) Failed() <-chan struct{} { return j.failed }

// Failure returns the first failure that this rank learnt of, or nil.
func (j *Job) Failure() *Failure {
	if !isClosed(j.failed) {
		return nil
	}
	return j.failure
}

// Close delivers what is pending, within a bounded time, and frees everything.
// Unless Leave has returned or the job has failed, this rank is then lost.
func (j *Job) Close() {
	j.closing.Do(func() {
		j.end(nil)
		j.hub.close()
	})
}

func (j *Job) end(f *Failure) {
	j.ending.Do(func() {
		if f != nil {
			if j.onFailure != nil {
				j.onFailure(f)
			}
			j.failure = f
			close(j.failed)
		}
		close(j.ended)
	})
}

func (j *Job) endError() error {
	if f := j.Failure(); f != nil {
		return f
	}
	return errEnded
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
