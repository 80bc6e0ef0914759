package engine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/transport"
)

// tally is what has crossed some links.
type tally struct {
	frames            map[frameKind]int
	tokens, addresses int
}

type countedLink struct {
	transport.Link
	*tally
}

func (l countedLink) Send(h transport.Header, body []byte) bool {
	if !l.Link.Send(h, body) {
		return false
	}
	kind := kindOf(h)
	l.frames[kind]++
	if n, _ := noticeOf(body); n.hasToken && (kind == offerFrame || kind == acceptFrame || kind == inviteFrame) {
		l.tokens++
		if n.token.A != 0 {
			l.addresses++
		}
	}
	return true
}

func (s *simulation) count() *tally {
	counts := &tally{frames: map[frameKind]int{}}
	for _, e := range s.engines {
		for i := range e.peers {
			e.peers[i].link = countedLink{e.peers[i].link, counts}
		}
	}
	return counts
}

func (s *simulation) longAlltoall() *call {
	linear, err := coll.Find(coll.Alltoall, "linear")
	require.NoError(s.t, err)
	return s.newCall(linear, coll.Shape{Op: coll.Alltoall, Size: len(s.engines), Elem: tripleSize, Count: 1000})
}

func TestPlanTellsEachAddressOnce(t *testing.T) {
	const ranks, messages, runs = 3, 6, 20
	for seed := range seeds(30) {
		s := simulate(t, seed, ranks)
		counts, again := s.count(), s.plan(0, s.longAlltoall())
		for range runs {
			again()
		}
		s.finish()

		p := &s.engines[0].peers[1]
		if p.lender != nil || p.placer != nil {
			require.Greater(t, counts.tokens, runs*messages/2)
			require.Equal(t, messages, counts.addresses)
		}
		if p.lender == nil {
			got := []int{counts.frames[offerFrame], counts.frames[acceptFrame], counts.frames[inviteFrame]}
			require.Equal(t, []int{messages, messages, (runs - 1) * messages}, got, "only the first run has offers")
		}
	}
}

func TestRerunIsCaughtBesideAnotherCall(t *testing.T) {
	for seed := range seeds(40) {
		s := simulate(t, seed, 2)
		first, second := s.longAlltoall(), s.longAlltoall()
		for _, program := range second.programs {
			program.Signature++
		}
		plans := []func(){s.plan(0, first), s.plan(0, second)}
		plans[0]()
		plans[1]()
		s.finish()

		plans[0]()
		ours := s.scripts[0]
		s.scripts[0], s.scripts[1] = nil, nil
		if seed%2 == 0 {
			plans[1]()
		} else {
			s.collective(0, s.random.IntN(1<<s.random.IntN(11)))
		}
		s.scripts[0] = ours
		require.ErrorContains(t, s.run(s.finished), "but rank 1 called")
	}
}
