package draw

import (
	"github.com/rondo-hpc/rondo/nbc/schedule/check"
)

// A layout puts a job's rounds in columns. Each rank numbers its own rounds, so
// equal numbers need not line up: a message takes the first column in which
// both its ends have started, and a round lasts until its last message.
type layout struct {
	starts  [][]int // by rank, each round's first column, and then the rank's end
	columns int
}

// newLayout needs the messages of a job that does not deadlock.
func newLayout(rounds []int, messages []check.Message) *layout {
	type round struct{ rank, number int }
	partners := map[round][]round{}
	for _, m := range messages {
		send, recv := round{m.Send.Rank, m.Send.Round}, round{m.Recv.Rank, m.Recv.Round}
		partners[send] = append(partners[send], recv)
		partners[recv] = append(partners[recv], send)
	}
	l := &layout{starts: make([][]int, len(rounds))}
	var start func(r round) int
	start = func(r round) int {
		for len(l.starts[r.rank]) <= r.number {
			next := 0
			if last := len(l.starts[r.rank]) - 1; last >= 0 {
				next = l.starts[r.rank][last] + 1
				for _, other := range partners[round{r.rank, last}] {
					next = max(next, start(other)+1)
				}
			}
			l.starts[r.rank] = append(l.starts[r.rank], next)
		}
		return l.starts[r.rank][r.number]
	}
	for rank, n := range rounds {
		l.columns = max(l.columns, start(round{rank, n}))
	}
	return l
}

func (l *layout) column(m check.Message) int {
	return max(l.starts[m.Send.Rank][m.Send.Round], l.starts[m.Recv.Rank][m.Recv.Round])
}
