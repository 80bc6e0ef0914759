package verbs_test

import (
	"context"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/verbs"
	"github.com/rondo-hpc/rondo/transport/verbs/model"
)

// scripted is a device that reports made-up arrivals once the real ones run out.
type scripted struct {
	verbs.Device
	number uint32
	script []byte
}

const arrivalSize = 8

func arrival(op verbs.Op, length, imm uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(op)<<24|length), imm)
}

func (d *scripted) Poll(c *verbs.Completion) (bool, error) {
	if len(d.script) < arrivalSize {
		ok, err := d.Device.Poll(c)
		if ok {
			d.number = c.QueuePair
		}
		return ok, err
	}
	*c = verbs.Completion{
		QueuePair: d.number, Receive: d.script[0] < 0x80, Op: verbs.Op(d.script[0] & 3),
		Length: binary.BigEndian.Uint32(d.script) & 0xffffff, Imm: binary.BigEndian.Uint32(d.script[4:]),
	}
	d.script = d.script[arrivalSize:]
	return true, nil
}

// NewQueuePair hides reposts from the model, which never saw the receives used.
func (d *scripted) NewQueuePair() (verbs.QueuePair, error) {
	qp, err := d.Device.NewQueuePair()
	return &postsOnce{QueuePair: qp}, err
}

type postsOnce struct {
	verbs.QueuePair
	receives int
}

func (q *postsOnce) PostReceive(into ...verbs.Segment) {
	if q.receives++; q.receives <= 64 {
		q.QueuePair.PostReceive(into...)
	}
}

// A peer controls the kind, length and immediate of what arrives. Any sequence
// gives frames within the limits, or an error that blames the peer.
func FuzzArrivals(f *testing.F) {
	for _, seed := range [][]byte{
		arrival(verbs.SendImm, 24, 0), arrival(verbs.SendImm, 23, 0), arrival(verbs.SendImm, 237, 0), arrival(verbs.Send, 24, 0),
		arrival(verbs.SendImm, 0, 1), arrival(verbs.SendImm, 0, 255), arrival(0x80, 0, 0),
		arrival(verbs.WriteImm, 64<<10, 0), arrival(verbs.WriteImm, 64<<10+1, 0), arrival(verbs.WriteImm, 50_000, 0),
		arrival(verbs.WriteImm, 8, 1<<16), arrival(verbs.WriteImm, 8, 1<<16|0xff00),
	} {
		f.Add(seed, uint8(1), true)
		f.Add(seed, uint8(70), false)
	}
	f.Fuzz(func(t *testing.T, script []byte, repeats uint8, release bool) {
		fabric, device := model.New(model.Options{}), &scripted{}
		a, _ := connect(t, func(ctx context.Context, cfg transport.Config) (transport.Transport, error) {
			if cfg.Rank == 1 {
				return fabric.Open(ctx, cfg)
			}
			return verbs.Open(ctx, cfg, func(n verbs.Needs) (_ verbs.Device, err error) {
				device.Device, err = fabric.NewDevice(n)
				return device, err
			})
		})
		fabric.Hold() // the real peer would refuse credit for frames that it never sent
		_, ok := a.placer.Advertise(7, make([]byte, 8))
		require.True(t, ok)
		defer a.placer.Withdraw(7)
		defer func() { device.script = nil }()

		placed := 0
		for range repeats {
			device.script = script
			if _, err := a.Poll(); err != nil {
				require.ErrorAs(t, err, new(*transport.PeerError))
				return
			}
			for _, body, ok := a.link.Peek(); ok && release; _, body, ok = a.link.Peek() {
				require.LessOrEqual(t, len(body), a.link.Limits().Body)
				a.link.Release()
			}
			for id, ok := a.placer.Placed(); ok; id, ok = a.placer.Placed() {
				placed++
				require.Equal(t, []int{7, 1}, []int{int(id), placed})
			}
		}
	})
}
