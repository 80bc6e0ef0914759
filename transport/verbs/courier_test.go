package verbs

import (
	"net"
	"net/netip"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/handshake"
	"github.com/rondo-hpc/rondo/transport"
)

// A rank that strangers flood, or that was suspended, drops honest callers too.
func TestNoteSurvivesADroppedHandshake(t *testing.T) {
	cfg := transport.Config{Size: 2, Secret: []byte("secret"), Addr: netip.MustParseAddr("127.0.0.1")}
	news := make(chan struct{}, 1)
	in := &inbox{wake: func() { news <- struct{}{} }} // for both ranks
	sender, err := newSocketCourier(cfg, in)
	require.NoError(t, err)
	defer sender.close()

	cfg.Rank = 1
	receiver := &socketCourier{cfg: cfg, inbox: in, ctx: t.Context()}
	receiver.listener, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(cfg.Addr, 0)))
	require.NoError(t, err)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer receiver.listener.Close()

	sent := note{Number: 7, Ready: true}
	sender.send(1, receiver.address(), sent)
	conn, err := receiver.listener.Accept()
	require.NoError(t, err)
	require.NoError(t, conn.Close())
	serving.Go(func() { handshake.Serve(receiver.listener, cfg.Secret, purpose, 1, receiver.receive) })
	<-news
	assert.Equal(t, []letter{{peer: 0, note: sent}}, in.take())
}
