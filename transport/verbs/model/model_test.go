package model

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/transporttest"
	"github.com/rondo-hpc/rondo/transport/verbs"
	"github.com/rondo-hpc/rondo/transport/verbs/mlx5"
)

const depth = 4

// end is a queue pair with an adapter and a registered buffer of its own.
type end struct {
	*queuePair
	t      *testing.T
	buf    []byte
	region verbs.Region
	wakes  int
}

func newEnd(t *testing.T, f *Fabric) *end {
	e := &end{t: t, buf: make([]byte, 1024)}
	d, err := f.NewDevice(verbs.Needs{Completions: 2 * depth, Sends: depth, Receives: depth, Inline: 236, Wake: func() { e.wakes++ }})
	require.NoError(t, err)
	q, err := d.NewQueuePair()
	require.NoError(t, err)
	e.queuePair = q.(*queuePair)
	e.region, err = d.Register(e.buf, true)
	require.NoError(t, err)
	return e
}

func connected(t *testing.T, options Options) (a, b *end) {
	f := New(options)
	a, b = newEnd(t, f), newEnd(t, f)
	require.NoError(t, a.Connect(b.device.Port().Address, b.Number()))
	require.NoError(t, b.Connect(a.device.Port().Address, a.Number()))
	return a, b
}

func (e *end) segment(n uint32) verbs.Segment {
	return verbs.Segment{Addr: verbs.Address(e.buf), Length: n, Key: e.region.LocalKey}
}

func (e *end) receive(segments ...verbs.Segment) {
	for _, s := range segments {
		e.PostReceive(s)
	}
	require.NoError(e.t, e.Ring())
}

func (e *end) writeTo(peer *end) *verbs.Request {
	return &verbs.Request{Op: verbs.Write, Flags: verbs.Signaled, RemoteAddr: verbs.Address(peer.buf), RemoteKey: peer.region.RemoteKey, Segments: []verbs.Segment{e.segment(100)}}
}

func (e *end) do(requests ...*verbs.Request) error {
	for _, r := range requests {
		e.Post(r)
	}
	return e.Ring()
}

func (e *end) poll() (c verbs.Completion, ok bool) {
	ok, err := e.device.Poll(&c)
	require.NoError(e.t, err)
	return c, ok
}

func (e *end) statuses() (all []verbs.Status) {
	for c, ok := e.poll(); ok; c, ok = e.poll() {
		all = append(all, c.Status)
	}
	return all
}

func send(n int) *verbs.Request {
	return &verbs.Request{Op: verbs.SendImm, Flags: verbs.Signaled, Imm: uint32(n), Inline: bytes.Repeat([]byte{byte(n)}, n)}
}

// Each case spoils what the real driver wrote for a send of two blocks, before
// the adapter looks.
func TestViolationsInMemory(t *testing.T) {
	both := func(at int, value byte) func(*end) {
		return func(a *end) { a.device.page[at], a.unit(firstBlock, 0)[at] = value, value }
	}
	for name, c := range map[string]struct {
		spoil func(a *end)
		want  error
	}{
		"nothing":            {func(*end) {}, nil},
		"padding":            {func(a *end) { a.device.page[127]++ }, nil},
		"payload":            {func(a *end) { a.device.page[70]++ }, ErrCopyDiffers},
		"ring not written":   {func(a *end) { clear(a.mem.SendRing) }, ErrCopyDiffers},
		"last word missing":  {func(a *end) { copy(a.device.page[120:], untouched) }, ErrPartialBlock},
		"first word missing": {func(a *end) { copy(a.device.page[:8], untouched) }, ErrPartialBlock},
		"wrong half": {func(a *end) {
			copy(a.device.page[halfSize:], a.device.page)
			copy(a.device.page[:halfSize], untouched)
		}, ErrWrongHalf},
		"second writer in the other half": {func(a *end) { copy(a.device.page[halfSize:], a.device.page) }, ErrInterleaved},
		"second writer in the same half":  {func(a *end) { clear(a.device.page[128:192]) }, ErrInterleaved},
		"old record":                      {func(a *end) { mlx5.StoreWord(a.mem.Record[4:], firstBlock) }, ErrStaleRecord},
		"no doorbell":                     {func(a *end) { copy(a.device.page, untouched) }, ErrStaleRecord},
		"completions consumed early":      {func(a *end) { mlx5.StoreWord(a.device.entries.Record, firstCompletion+1) }, ErrStaleRecord},
		"another queue pair's number":     {both(6, 0x99), ErrMalformed},
		"reserved byte":                   {both(9, 1), ErrMalformed},
		"longer than the register":        {both(7, 17), ErrMalformed},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := connected(t, Options{})
			b.receive(b.segment(100))
			a.Post(send(60))
			require.NoError(t, a.QueuePair.Ring())
			c.spoil(a)
			require.Equal(t, c.want, a.rang())
			_, err := a.device.Poll(new(verbs.Completion))
			assert.Equal(t, c.want, err, "a violation is final")
			_, delivered := b.poll()
			assert.Equal(t, c.want == nil, delivered)
		})
	}
}

func TestViolationsOfUse(t *testing.T) {
	for name, c := range map[string]struct {
		misuse func(a, b *end) error
		want   error
	}{
		"not connected": {func(a, _ *end) error { return newEnd(a.t, a.device.fabric).do(send(1)) }, ErrNotConnected},
		"a register for each queue pair": {func(a, b *end) error {
			require.NoError(a.t, a.do(a.writeTo(b)))
			a.mem.Register, _ = mlx5.NewRegister(a.device.page, halfSize, true)
			a.QueuePair, _ = mlx5.NewQueuePair(a.mem)
			return a.do(a.writeTo(b))
		}, ErrWrongHalf},
		"completions not consumed": {func(a, b *end) error {
			require.NoError(a.t, a.do(slices.Repeat([]*verbs.Request{a.writeTo(b)}, depth)...))
			return a.do(a.writeTo(b))
		}, ErrSendOverrun},
		"ring overwritten": {func(a, b *end) error {
			return a.do(slices.Repeat([]*verbs.Request{a.writeTo(b)}, len(a.mem.SendRing)/block+1)...)
		}, ErrSendOverrun},
		"too many receives": {func(a, _ *end) error {
			for range depth + 1 {
				a.PostReceive(a.segment(1))
			}
			return a.Ring()
		}, ErrReceiveOverrun},
		"too many completions": {func(a, b *end) error {
			for range 2*depth + 1 {
				b.receive(b.segment(1))
				require.NoError(a.t, a.do(send(1)))
				a.statuses()
			}
			return b.Ring()
		}, ErrCompletionOverrun},
		"event counted twice": {func(a, _ *end) error { a.device.cq.Notified(); return a.device.Arm() }, ErrBadArm},
		"leak":                {func(a, _ *end) error { return a.device.Close() }, ErrLifetime},
		"released twice":      {func(a, _ *end) error { require.NoError(a.t, a.region.Release()); return a.region.Release() }, ErrLifetime},
		"closed twice":        {func(a, _ *end) error { require.NoError(a.t, a.Close()); return a.Close() }, ErrLifetime},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, c.misuse(connected(t, Options{}))) })
	}
}

func TestViolationsInTraces(t *testing.T) {
	store := func(offset, size int) Access { return Access{StoreRegister, offset, size} }
	barrier, fence, record := Access{Kind: Barrier}, Access{Kind: Fence}, Access{Kind: StoreRecord}
	for name, c := range map[string]struct {
		trace []Access
		want  error
	}{
		"doorbell":         {[]Access{barrier, record, fence, store(0, 8), fence}, nil},
		"block":            {[]Access{barrier, record, fence, store(0, 32), store(32, 32), fence}, nil},
		"no barrier":       {[]Access{record, fence, store(0, 8), fence}, ErrNoFence},
		"no first fence":   {[]Access{fence, record, barrier, store(0, 8), fence}, ErrNoFence},
		"no last fence":    {[]Access{barrier, record, fence, store(0, 8)}, ErrNoFence},
		"record last":      {[]Access{fence, store(0, 8), record, fence}, ErrStaleRecord},
		"backwards":        {[]Access{barrier, record, fence, store(32, 32), store(0, 32), fence}, ErrUnordered},
		"divided doorbell": {[]Access{barrier, record, fence, store(0, 4), store(4, 4), fence}, ErrUnordered},
		"half a block":     {[]Access{barrier, record, fence, store(0, 32), fence}, ErrPartialBlock},
		"read back":        {[]Access{barrier, record, fence, store(0, 8), fence, {Kind: LoadRegister}}, ErrRead},
	} {
		assert.Equal(t, c.want, CheckTrace(c.trace, false), name)
	}
}

// Each case spoils a write, or makes it a send, and gives both ends' completions.
func TestFailedRequests(t *testing.T) {
	type statuses = []verbs.Status
	for name, c := range map[string]struct {
		spoil                func(r *verbs.Request, a, b *end)
		requester, responder statuses
	}{
		"nothing":         {func(*verbs.Request, *end, *end) {}, statuses{verbs.Success}, nil},
		"local key":       {func(r *verbs.Request, a, _ *end) { r.Segments[0].Key = a.region.RemoteKey }, statuses{verbs.LocalProtection}, nil},
		"local bounds":    {func(r *verbs.Request, _, _ *end) { r.Segments[0].Addr-- }, statuses{verbs.LocalProtection}, nil},
		"message size":    {func(r *verbs.Request, _, _ *end) { r.Segments[0].Length = 513 }, statuses{verbs.LocalLength}, nil},
		"inline size":     {func(r *verbs.Request, _, _ *end) { *r = *send(237) }, statuses{verbs.LocalOperation}, nil},
		"two segments":    {func(r *verbs.Request, a, _ *end) { r.Segments = append(r.Segments, a.segment(1)) }, statuses{verbs.LocalOperation}, nil},
		"read":            {func(r *verbs.Request, _, _ *end) { r.Op = verbs.Read }, statuses{verbs.LocalOperation}, nil},
		"remote key":      {func(r *verbs.Request, _, b *end) { r.RemoteKey = b.region.LocalKey }, statuses{verbs.RemoteAccess}, nil},
		"remote bounds":   {func(r *verbs.Request, _, _ *end) { r.RemoteAddr += 925 }, statuses{verbs.RemoteAccess}, nil},
		"remote released": {func(_ *verbs.Request, _, b *end) { _ = b.region.Release() }, statuses{verbs.RemoteAccess}, nil},
		"remote read-only": {func(r *verbs.Request, _, b *end) {
			region, _ := b.device.Register(b.buf, false)
			r.RemoteKey = region.RemoteKey
		}, statuses{verbs.RemoteAccess}, nil},
		"peer gone":  {func(_ *verbs.Request, _, b *end) { _ = b.Close() }, statuses{verbs.RetriesExhausted}, nil},
		"no receive": {func(r *verbs.Request, _, _ *end) { r.Op = verbs.WriteImm }, statuses{verbs.ReceiverNotReady}, nil},
		"receive not rung": {func(r *verbs.Request, _, b *end) {
			r.Op = verbs.Send
			b.PostReceive(b.segment(100))
		}, statuses{verbs.ReceiverNotReady}, nil},
		"short receive": {func(r *verbs.Request, _, b *end) {
			r.Op = verbs.Send
			b.receive(b.segment(99), b.segment(100))
		}, statuses{verbs.RemoteInvalidRequest}, statuses{verbs.LocalLength, verbs.Flushed}},
		"receive out of bounds": {func(r *verbs.Request, _, b *end) {
			r.Op = verbs.Send
			b.receive(b.segment(1025))
		}, statuses{verbs.RemoteOperation}, statuses{verbs.LocalProtection}},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := connected(t, Options{MaxMessage: 512})
			a.buf[0] = 1
			r := a.writeTo(b)
			c.spoil(r, a, b)
			require.NoError(t, a.do(r))
			assert.Equal(t, c.requester, a.statuses())
			assert.Equal(t, c.responder, b.statuses())
			assert.Equal(t, c.requester[0] == verbs.Success, slices.Contains(b.buf, 1))
		})
	}
}

func TestEverySyndromeFlushesTheRest(t *testing.T) {
	require.Len(t, mlx5.Syndromes, 13)
	for _, status := range mlx5.Syndromes {
		a, b := connected(t, Options{})
		a.receive(a.segment(1))
		quiet := a.writeTo(b)
		quiet.Flags = 0
		a.device.fabric.Inject(status)
		require.NoError(t, a.do(quiet, quiet))
		require.NoError(t, a.do(quiet))
		assert.Equal(t, []verbs.Status{status, verbs.Flushed, verbs.Flushed, verbs.Flushed}, a.statuses())
	}
}

func TestEverySizeAcrossCounterWrap(t *testing.T) {
	for scatter, options := range map[int]Options{32: {}, 64: {WideEntries: true, NoBlueFlame: true}} {
		a, b := connected(t, options)
		for n := range 237 {
			b.receive(b.segment(256))
			index := a.Post(send(n))
			require.NoError(t, a.Ring())
			done, _ := a.poll()
			require.Equal(t, verbs.Completion{QueuePair: a.Number(), Index: index}, done)

			got, _ := b.poll()
			require.Equal(t, []uint32{uint32(n), uint32(n)}, []uint32{got.Length, got.Imm})
			require.Equal(t, 0 < n && n <= scatter, got.Scattered != nil)
			if got.Scattered == nil {
				got.Scattered = b.buf[:n]
			} else {
				require.Zero(t, b.buf[0], "scattered bytes are not in the buffer")
			}
			require.Equal(t, send(n).Inline, got.Scattered)
		}
		for _, wrapped := range [][]byte{a.mem.Record[4:], b.mem.Record, a.device.entries.Record} {
			assert.Less(t, mlx5.LoadWord(wrapped), uint32(1000))
		}
	}
}

func TestArmWakesOnce(t *testing.T) {
	a, b := connected(t, Options{})
	for round := range 6 { // past the wrap of the sequence number
		require.NoError(t, a.device.Arm())
		require.Equal(t, round, a.wakes)
		require.NoError(t, a.do(a.writeTo(b), a.writeTo(b)))
		require.Equal(t, round+1, a.wakes)
		a.statuses()
	}
	require.NoError(t, a.do(a.writeTo(b)))
	require.NoError(t, a.device.Arm())
	assert.Equal(t, 7, a.wakes, "an unconsumed entry wakes at once")
}

func TestProcessesAreRefused(t *testing.T) {
	ranks := transporttest.Open(t, transport.Registered("verbs-model"), 2, transport.Config{})
	_, err := ranks[0].Link(1)
	assert.ErrorContains(t, err, "only goroutine ranks")
}
