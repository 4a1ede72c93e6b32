package work

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// faultSite names the line that panicked. Call it from a deferred function.
func faultSite() string {
	const skipped, depth = 3, 16 // Callers, faultSite and the deferred function
	callers := make([]uintptr, depth)
	frames := runtime.CallersFrames(callers[:runtime.Callers(skipped, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s, %s:%d", path.Base(frame.Function), path.Base(frame.File), frame.Line)
		}
	}
}
