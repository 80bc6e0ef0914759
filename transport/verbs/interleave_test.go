package verbs_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/transport"
	"github.com/rondo-hpc/rondo/transport/verbs/model"
)

// player makes random calls on one side, and checks what it gets.
type player struct {
	side
	t              *testing.T
	peer           *player
	sent, received uint64
	tokens         []transport.Token // of the peer's buffers
	placing        int               // its unfinished advertisements and placements
	buf            []byte
}

// frameSize has runs of inline frames, of long ones, and of a mixture.
func (p *player) frameSize(n uint64) int {
	return int(n*0x9e3779b1%1000) * []int{0, p.link.Limits().Body, 3000}[n/50%3] / 999
}

func (p *player) send() {
	if p.link.Send(transport.Header{A: p.sent}, p.buf[:p.frameSize(p.sent)]) {
		p.sent++
	}
}

func (p *player) release() {
	if h, body, ok := p.link.Peek(); ok {
		require.Equal(p.t, []int{int(p.received), p.frameSize(p.received)}, []int{int(h.A), len(body)})
		p.link.Release()
		p.received++
	}
}

func (p *player) advertise() {
	if token, ok := p.placer.Advertise(0, p.buf[:8]); ok { // no Withdraw needs the id
		p.peer.tokens = append(p.peer.tokens, token)
		p.placing++
	}
}

func (p *player) place() {
	if len(p.tokens) > 0 {
		require.True(p.t, p.placer.Place(1, p.tokens[0], p.buf[:8]))
		p.tokens = p.tokens[1:]
		p.placing++
	}
}

func (p *player) poll() {
	_, err := p.Poll()
	require.NoError(p.t, err)
	for _, ok := p.placer.Placed(); ok; _, ok = p.placer.Placed() {
		p.placing--
	}
}

// The model fails a message that finds no receive, and any queue that overruns.
// Long bursts from one side, while the other does not poll, reach those limits.
func TestAnyInterleavingFindsReceivesPosted(t *testing.T) {
	for seed := range uint64(5) {
		fabric, random := model.New(model.Options{}), rand.New(rand.NewPCG(seed, 0))
		a, b := connect(t, fabric.Open)
		players := [2]*player{{side: a, t: t, buf: ones(64 << 10)}, {side: b, t: t, buf: ones(64 << 10)}}
		players[0].peer, players[1].peer = players[1], players[0]
		resume := func() {}
		for range 2000 {
			p := players[random.IntN(2)]
			action := []func(){p.send, p.release, p.advertise, p.place, p.poll}[random.IntN(5)]
			for range 1 + random.IntN(40) {
				action()
				p.Flush()
			}
			if resume(); random.IntN(4) == 0 {
				resume = fabric.Hold()
			}
		}
		resume()
		for range 100 {
			for _, p := range players {
				p.poll()
				p.place()
				p.release()
			}
		}
		for _, p := range players {
			require.Greater(t, p.sent, uint64(300))
			require.Equal(t, p.sent, p.peer.received)
			require.Zero(t, p.placing)
		}
	}
}
