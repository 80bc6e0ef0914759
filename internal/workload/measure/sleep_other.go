//go:build !linux

package measure

import "time"

// Sleep gives up the CPU for at least d.
func Sleep(d time.Duration) { time.Sleep(d) }
