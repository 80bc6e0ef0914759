package nbc

import _ "unsafe" // for linkname

// yieldLocally is runtime.Gosched that keeps the goroutine on its CPU. Gosched goes
// through the global queue, so a rank's state would keep moving between caches. The
// runtime promises to keep this entry point (go.dev/issue/67401).
//
//go:linkname yieldLocally runtime.goyield
func yieldLocally()
