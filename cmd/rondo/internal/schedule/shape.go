package schedule

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/coll"
	"github.com/rondo-hpc/rondo/coll/prove"
)

// shapeFlags describe a call of a built-in collective.
type shapeFlags struct {
	ranks, root, hosts        int
	count, elem               uint64
	inPlace, ordered, crowded bool
	fabric                    string
}

func (f *shapeFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVarP(&f.ranks, "ranks", "n", 4, "number of ranks")
	flags.Uint64Var(&f.count, "count", 1024, "elements in a block, or in the whole vector; the v and w forms mix 0, 1 and 2 times this")
	flags.Uint64Var(&f.elem, "elem", 8, "bytes in an element")
	flags.IntVar(&f.root, "root", 0, "root rank")
	flags.BoolVar(&f.inPlace, "in-place", false, "work in place")
	flags.BoolVar(&f.ordered, "ordered", false, "the operator is not commutative")
	flags.IntVar(&f.hosts, "hosts", 1, "number of hosts, each with consecutive ranks")
	flags.StringVar(&f.fabric, "fabric", "", "shm, ethernet or infiniband (default shm on one host, else ethernet)")
	flags.BoolVar(&f.crowded, "crowded", false, "some host has more ranks than CPUs")
}

// call returns a valid call of op.
func (f *shapeFlags) call(op coll.Op) (*prove.Call, error) {
	c := &prove.Call{Op: op, Size: f.ranks, Root: f.root, Elem: f.elem, Count: f.count, Commutative: !f.ordered, Crowded: f.crowded}
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if f.inPlace {
		c.InPlace = prove.Everywhere
	}
	if f.hosts < 1 || f.hosts > f.ranks {
		return nil, fmt.Errorf("--hosts is %d, but must be from 1 to the %d ranks", f.hosts, f.ranks)
	}
	if f.hosts > 1 {
		c.Fabric, c.Hosts = coll.Ethernet, make([]int, f.ranks)
		for rank := range c.Hosts {
			c.Hosts[rank] = int(int64(rank) * int64(f.hosts) / int64(f.ranks))
		}
	}
	if f.fabric == "" {
		return c, nil
	}
	var err error
	c.Fabric, err = coll.ParseFabric(f.fabric)
	return c, err
}

// named reads "OP" or "OP/ALGORITHM". The algorithm is nil if none is named.
func (f *shapeFlags) named(name string) (*prove.Call, *coll.Algorithm, error) {
	opName, algorithmName, both := strings.Cut(name, "/")
	op, err := coll.ParseOp(opName)
	if err != nil {
		return nil, nil, err
	}
	call, err := f.call(op)
	if err != nil || !both {
		return call, nil, err
	}
	algorithm, err := coll.Find(op, algorithmName)
	if err != nil {
		return nil, nil, err
	}
	return call, algorithm, algorithm.Unsupported(call.Shape(0))
}

// chosen is named, with the library's own choice where no algorithm is named.
func (f *shapeFlags) chosen(name string) (*prove.Call, *coll.Algorithm, error) {
	call, algorithm, err := f.named(name)
	if err == nil && algorithm == nil {
		algorithm = defaultFor(call)
	}
	return call, algorithm, err
}

func defaultFor(call *prove.Call) *coll.Algorithm { return new(coll.Selector).Select(call.Shape(0)) }
