package shm

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo-hpc/rondo/internal/memory"
)

// seated returns the endpoints of ranks that are bound to those CPUs.
func seated(cpus ...int32) []processes {
	boards, ends := memory.Aligned(boardsSize(len(cpus))), make([]processes, len(cpus))
	for rank := range ends {
		ends[rank].endpoint = endpoint{self: rank, boards: boardsIn(boards, len(cpus))}
		ends[rank].seatAll(cpus)
	}
	return ends
}

func runningAsSeenBy(e *processes) (ranks []int) {
	for peer := range e.boards {
		if l := (processLink{link: link{endpoint: &e.endpoint, peer: peer}}); l.Running() {
			ranks = append(ranks, peer)
		}
	}
	return ranks
}

func TestASeatExpectsTheRankThatCameLastTime(t *testing.T) {
	ends := seated(0, 0, 0, 1)
	resume, yielded := make([]chan struct{}, 3), make(chan struct{})
	for rank := range resume {
		resume[rank] = make(chan struct{})
		defer close(resume[rank])
		go func() {
			for live := true; live; {
				ends[rank].GiveWay(func() {
					yielded <- struct{}{}
					_, live = <-resume[rank]
				})
			}
		}()
		<-yielded
	}
	// expectedAfter gives ranks their turns, and returns who is expected after each.
	expectedAfter := func(order ...int) (expected []int) {
		for _, rank := range order {
			resume[rank] <- struct{}{}
			<-yielded
			expected = append(expected, runningAsSeenBy(&ends[3])...)
		}
		return expected
	}
	expectedAfter(0, 1, 2)
	require.Equal(t, []int{1, 2, 0}, expectedAfter(0, 1, 2))
	expectedAfter(1, 0, 2)
	require.Equal(t, []int{0, 2, 1}, expectedAfter(1, 0, 2))
}

func TestAnUnboundRankShowsOnlyItself(t *testing.T) {
	ends := seated(-1, -1)
	for range 2 {
		ends[0].GiveWay(func() { require.Empty(t, runningAsSeenBy(&ends[1])) })
		require.Equal(t, []int{0}, runningAsSeenBy(&ends[1]))
	}
}

func TestRivalsAreBoundToOneCPU(t *testing.T) {
	ends := seated(3, 5, 3, -1, -1)
	for _, pair := range [][2]int{{0, 1}, {0, 2}, {2, 0}, {0, 3}, {3, 4}} {
		l := processLink{link: link{endpoint: &ends[pair[0]].endpoint, peer: pair[1]}}
		require.Equal(t, pair[0]+pair[1] == 2, l.Rival(), pair)
	}
}
