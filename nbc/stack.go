package nbc

import "runtime"

// calledFrom reports whether a function, named in full, is on this goroutine's stack.
func calledFrom(function string) bool {
	callers := make([]uintptr, 128)
	depth := runtime.Callers(0, callers)
	for depth == len(callers) {
		callers = make([]uintptr, 2*depth)
		depth = runtime.Callers(0, callers)
	}
	frames := runtime.CallersFrames(callers[:depth])
	for {
		frame, more := frames.Next()
		if frame.Function == function {
			return true
		}
		if !more {
			return false
		}
	}
}
