package nbc

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/bits"
	"runtime"
	"slices"

	"github.com/rondo-hpc/rondo/transport"
)

// protocolVersion changes whenever ranks of two builds could misread each other:
// with the frames, the layout of shared memory, or an algorithm or its selection.
const protocolVersion = "3"

// card is what each rank tells the others when the job forms.
type card struct {
	Protocol, ByteOrder, Transport, Algorithms string // must be equal

	Verbs   bool // ibv is linked in
	Trace   string
	Machine string
	CPUs    []int
}

// terms are what the cards settle.
type terms struct {
	verbs       bool
	trace       string
	crowded     bool // some machine has more ranks than CPUs
	crowdedHere bool // this one has
	sharesCPU   bool // and another rank may need a CPU of this rank's
}

func (n *node) card() card {
	c := card{
		Protocol: protocolVersion, ByteOrder: "little-endian",
		Transport: n.settings.transport, Algorithms: n.settings.selector.String(),
		Verbs: transport.Registered("verbs") != nil, Trace: n.settings.trace,
	}
	if binary.NativeEndian.Uint16([]byte{0, 1}) == 1 {
		c.ByteOrder = "big-endian"
	}
	c.ByteOrder += fmt.Sprintf(", %d-bit", bits.UintSize)
	c.Machine, c.CPUs = placement()
	if n.job.InProcess() {
		c.CPUs = firstCPUs(min(runtime.GOMAXPROCS(0), runtime.NumCPU()))
	}
	return c
}

func firstCPUs(n int) []int {
	cpus := make([]int, n)
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}

// exchange gives every rank all ranks' values.
func exchange[T any](ctx context.Context, n *node, mine T) ([]T, error) {
	data, err := json.Marshal(mine)
	if err != nil {
		return nil, err
	}
	all, err := n.job.Allgather(ctx, data)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(all))
	for rank, data := range all {
		if err := json.Unmarshal(data, &values[rank]); err != nil {
			return nil, fmt.Errorf("reading what rank %d sent: %w", rank, err)
		}
	}
	return values, nil
}

func (n *node) agree(ctx context.Context) (terms, error) {
	cards, err := exchange(ctx, n, n.card())
	if err != nil {
		return terms{}, err
	}
	return settle(cards, n.rank)
}

func settle(cards []card, self int) (terms, error) {
	type machine struct {
		ranks int
		cpus  map[int]bool
	}
	machines := map[string]*machine{}
	t := terms{verbs: true}
	for rank, c := range cards {
		for _, s := range []struct{ what, first, this string }{
			{"the version of Rondo's protocol", cards[0].Protocol, c.Protocol},
			{"the word size and byte order", cards[0].ByteOrder, c.ByteOrder},
			{"RONDO_TRANSPORT", cards[0].Transport, c.Transport},
			{"the choice of algorithms (RONDO_ALGORITHM, RONDO_PROFILE)", cards[0].Algorithms, c.Algorithms},
		} {
			if s.first != s.this {
				return t, &Error{Kind: ErrMismatch, Rank: rank, Peers: []int{0},
					Err: fmt.Errorf("%s is %q on rank 0, but %q on rank %d", s.what, s.first, s.this, rank)}
			}
		}
		t.verbs, t.trace = t.verbs && c.Verbs, cmp.Or(t.trace, c.Trace)
		m := machines[c.Machine]
		if m == nil {
			m = &machine{cpus: map[int]bool{}}
			machines[c.Machine] = m
		}
		m.ranks++
		for _, cpu := range c.CPUs {
			m.cpus[cpu] = true
		}
	}
	for name, m := range machines {
		if m.ranks > len(m.cpus) {
			t.crowded, t.crowdedHere = true, t.crowdedHere || name == cards[self].Machine
		}
	}
	mine := cards[self]
	isMine := func(cpu int) bool { return slices.Contains(mine.CPUs, cpu) }
	for rank, c := range cards {
		if t.crowdedHere && rank != self && c.Machine == mine.Machine {
			t.sharesCPU = t.sharesCPU || len(c.CPUs) == 0 || slices.ContainsFunc(c.CPUs, isMine)
		}
	}
	return t, nil
}
