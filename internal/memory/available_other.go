//go:build !linux

package memory

// CheckAvailable leaves the verdict to the allocator on this system.
func CheckAvailable(int) error { return nil }
