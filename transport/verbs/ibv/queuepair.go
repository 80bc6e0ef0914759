//go:build linux && (amd64 || arm64)

package ibv

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/rondo-hpc/rondo/transport/verbs"
)

// How hard a connection tries, in the InfiniBand specification's encodings. A
// peer's death comes sooner through the job's sockets, so these can be patient.
const (
	ackTimeout    = 18 // 4.096 µs × 2^18, about a second
	ackRetries    = 7
	notReadyGap   = 12 // 0.64 ms
	notReadyTries = 7  // for ever
	hopLimit      = 255
)

// connection is the part of a queue pair that the library manages. A path adds
// the part that moves data.
type connection struct {
	device *device
	qp     *cQP
	inline int
}

func (d *device) NewQueuePair() (verbs.QueuePair, error) {
	c, err := d.newConnection()
	if err != nil {
		return nil, explain("creating a queue pair on "+d.port.String(), err)
	}
	var q verbs.QueuePair
	err = c.modify("initialising", maskInit, cQPAttr{state: stateInit, port: d.port.number, access: accessRemoteWrite})
	if err == nil {
		q, err = d.attach(c)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return q, nil
}

// newConnection creates a queue pair. No call tells how many bytes a device
// takes inline, so it asks for less until the device agrees.
func (d *device) newConnection() (*connection, error) {
	const step = 16
	for inline := d.needs.Inline; ; inline = max(inline-step, 0) {
		init := cQPInit{
			kind: qpReliable, sendCQ: d.cq, recvCQ: d.cq,
			sends: uint32(d.needs.Sends), receives: uint32(d.needs.Receives),
			sendSGEs: 1, recvSGEs: 1, inline: uint32(inline),
		}
		qp, err := create(func() *cQP { return lib.createQP(d.qpPD, &init) })
		if err == nil {
			d.needs.Inline = min(int(init.inline), d.needs.Inline)
			return &connection{d, qp, d.needs.Inline}, nil
		}
		if inline == 0 || !errors.Is(err, unix.EINVAL) {
			return nil, err
		}
	}
}

func (c *connection) MaxInline() int { return c.inline }

func (c *connection) Connect(address []byte, number uint32) error {
	peer, err := decodeRoute(address)
	if err != nil {
		return err
	}
	d := c.device
	self := d.route()
	attr := cQPAttr{
		state: stateReceiving, mtu: uint32(min(self.MTU, peer.MTU)), peerQP: number,
		peerLID: peer.LID, routePort: d.port.number, peerReads: 1, notReadyGap: notReadyGap,
	}
	if self.Global || peer.Global {
		attr.global, attr.peerGID, attr.gidIndex, attr.hopLimit = true, peer.GID, uint8(d.gid.index), hopLimit
	}
	if err := c.modify("routing", maskReceiving, attr); err != nil {
		// On Ethernet this is when the kernel looks for the peer's MAC address.
		return fmt.Errorf("%w: check that %s reaches %s, or set RONDO_DEVICE and RONDO_GID",
			err, d.gid.addr(), cGIDEntry{gid: peer.GID}.addr())
	}
	return c.modify("starting", maskSending,
		cQPAttr{state: stateSending, timeout: ackTimeout, retries: ackRetries, notReady: notReadyTries, reads: 1})
}

func (c *connection) Halt() error { return c.modify("halting", maskState, cQPAttr{state: stateError}) }

func (c *connection) Close() error { return lib.destroyQP(c.qp).wrap("destroying a queue pair") }

func (c *connection) modify(step string, mask int32, attr cQPAttr) error {
	return lib.modifyQP(c.qp, &attr, mask).wrap(fmt.Sprintf("%s a queue pair on %s", step, c.device.port))
}
