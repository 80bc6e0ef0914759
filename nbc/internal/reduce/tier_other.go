//go:build !amd64 && !arm64

package reduce

func tiers() []tier { return nil }
