package reduce

// Go itself requires NEON of an arm64 CPU, so there is nothing to detect.
func tiers() []tier { return []tier{{name: "NEON", needs: []string{"ASIMD"}, bodies: neon}} }
