//go:build linux && (amd64 || arm64)

package ibv

import (
	"os"

	"github.com/rondo-hpc/rondo/transport/verbs"
	"github.com/rondo-hpc/rondo/transport/verbs/mlx5"
)

const (
	recordSize   = 8    // a doorbell record
	doorbellSize = 8    // a register without BlueFlame
	uarSize      = 4096 // a page of registers
)

// drivenDirectly reports whether package mlx5 can be an adapter's data path.
// Signed work requests, a debugging aid of libmlx5, have a layout of their own.
func drivenDirectly(a *adapter) bool {
	_, signed := os.LookupEnv("MLX5_QP_SIGNATURE")
	return !signed && loadDirectVerbs() == nil && dv.drives(a.handle)
}

// directPath hands the queues that libmlx5 sets up to package mlx5.
type directPath struct {
	*mlx5.CompletionQueue
	silenced  bool // by MLX5_SHUT_UP_BF
	blueFlame bool // on the newest queue pair
	registers map[*byte]*mlx5.Register
}

func newDirectPath(d *device) (*directPath, error) {
	d.joinThreadDomain()
	var cq cDirectCQ
	if err := dv.expose(&cDirectObjects{cq: d.cq, cqOut: &cq}, dvObjectCQ).wrap("exposing an mlx5 completion queue"); err != nil {
		return nil, err
	}
	queue, err := mlx5.NewCompletionQueue(mlx5.CompletionQueueMemory{
		Number:    cq.number,
		Record:    view(cq.record, recordSize),
		Ring:      view(cq.entries, cq.count*cq.stride),
		EntrySize: int(cq.stride),
		UAR:       view(cq.page, uarSize),
	})
	// A thread domain's register has a size even when this variable is set.
	value, set := os.LookupEnv("MLX5_SHUT_UP_BF")
	return &directPath{CompletionQueue: queue, silenced: set && value != "0", registers: map[*byte]*mlx5.Register{}}, err
}

// joinThreadDomain gives the device's queue pairs a BlueFlame register of their
// own. That fails where the CPU cannot combine writes, as in many virtual
// machines, and they then take whatever register the library gives them.
func (d *device) joinThreadDomain() {
	calls := d.ctx.extended()
	allocTD := function[func(*cContext, *cThreadDomainInit) uintptr](calls.allocTD)
	allocParent := function[func(*cContext, *cParentDomainInit) uintptr](calls.allocParentDomain)
	td, err := own(d, "thread domain",
		func() uintptr { return allocTD(d.ctx, &cThreadDomainInit{}) }, function[func(uintptr) status](calls.deallocTD))
	if err != nil {
		return
	}
	parent, err := own(d, "parent domain",
		func() uintptr { return allocParent(d.ctx, &cParentDomainInit{pd: d.pd, td: td}) }, lib.deallocPD)
	if err == nil {
		d.qpPD = parent
	}
}

func exposeQP(qp *cQP) (q cDirectQP, err error) {
	err = dv.expose(&cDirectObjects{qp: qp, qpOut: &q}, dvObjectQP).wrap("exposing an mlx5 queue pair")
	return q, err
}

type directQueuePair struct {
	*mlx5.QueuePair
	*connection
}

func (p *directPath) attach(c *connection) (verbs.QueuePair, error) {
	q, err := exposeQP(c.qp)
	if err != nil {
		return nil, err
	}
	register := p.registers[q.register]
	if register == nil {
		register, err = mlx5.NewRegister(view(q.register, max(2*q.halfSize, doorbellSize)), int(q.halfSize), !p.silenced)
		if err != nil {
			return nil, err
		}
		register.Dedicate() // it belongs to this context, which one goroutine at a time uses
		p.registers[q.register] = register
	}
	p.blueFlame = register.BlueFlame()
	queue, err := mlx5.NewQueuePair(mlx5.QueuePairMemory{
		Number:        c.qp.number,
		Record:        view(q.record, recordSize),
		SendRing:      view(q.send, q.sendCount*q.sendStride),
		ReceiveRing:   view(q.recv, q.recvCount*q.recvStride),
		ReceiveStride: int(q.recvStride),
		Register:      register,
	})
	return &directQueuePair{queue, c}, err
}

func (p *directPath) arm() error { return p.Arm() }

func (p *directPath) notified() { p.Notified() }

func (p *directPath) String() string {
	switch {
	case p.blueFlame:
		return "mlx5 in Go, BlueFlame on"
	case p.silenced:
		return "mlx5 in Go, BlueFlame off (MLX5_SHUT_UP_BF is set)"
	}
	return "mlx5 in Go, BlueFlame off (the driver offers no write-combining register)"
}
