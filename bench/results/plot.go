package results

// Plot draws races.
func Plot(races []*Race) ([]byte, error) { return nil, nil }
