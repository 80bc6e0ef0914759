package coll

// disseminate is a barrier in which, each round, a member has heard from radix times as many members as before.
func (g *group) disseminate(radix int) {
	for heard := 1; heard < g.size; {
		reach := int(min(int64(heard)*int64(radix), int64(g.size)))
		for d := heard; d < reach; d += heard {
			g.send(g.ahead(d), region{})
		}
		for d := heard; d < reach; d += heard {
			g.recv(g.ahead(-d), region{})
		}
		g.endRound()
		heard = reach
	}
}

func barrierByDissemination(radix int) compiler {
	return func(g group, _ *Shape) { g.disseminate(radix) }
}
