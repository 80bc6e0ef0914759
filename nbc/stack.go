package nbc

import (
	"bytes"
	"fmt"
	"runtime"
	"runtime/debug"
)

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

// traceback is a goroutine's stack as text, the only form that has arguments. It is
// slow to make, and leaves out all but the first and the last 50 frames.
type traceback []byte

func currentTraceback() traceback { return debug.Stack() }

// hasCall reports whether a method with arguments is running on a receiver. The comma
// rules out a value that the runtime is unsure of, which it follows with "?".
func (t traceback) hasCall(method string, receiver any) bool {
	return bytes.Contains(t, fmt.Appendf(nil, "\n%s(%p,", method, receiver))
}
