package schedule

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/rondo-hpc/rondo/coll"
)

func listCommand() *cobra.Command {
	var shape shapeFlags
	cmd := &cobra.Command{
		Use:     "list [OPERATION]",
		Short:   "List the algorithms, and say which one a shape gets",
		Example: "  rondo schedule list\n  rondo schedule list allreduce -n 64 --hosts 8 --count 1000000",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.SilenceUsage = true
			names := args
			if len(names) == 0 {
				names = operations()
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, name := range names {
				call, _, err := shape.named(name)
				if err != nil {
					return err
				}
				var cells []string
				for _, a := range coll.Algorithms(call.Op) {
					switch {
					case a == defaultFor(call):
						cells = append(cells, a.Name+"*")
					case a.Supports(call.Shape(0)):
						cells = append(cells, a.Name)
					default:
						cells = append(cells, "("+a.Name+")")
					}
				}
				fmt.Fprintf(table, "%v\t%s\n", call.Op, strings.Join(cells, " "))
			}
			fmt.Fprintf(table, "\n* is chosen for %d ranks and %d elements of %d bytes; (this) does not support that shape.\n", shape.ranks, shape.count, shape.elem)
			return table.Flush()
		},
	}
	shape.register(cmd)
	return cmd
}

func operations() (names []string) {
	for op := range coll.NumOps {
		names = append(names, op.String())
	}
	return names
}
