// Built as a PIE without cgo, this has a loader but no libc, and sets the thread pointer itself.
package main

import (
	"fmt"
	"io"
	"runtime/pprof"
	"time"
)

func main() {
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		panic(err)
	}
	for start := time.Now(); time.Since(start) < 1500*time.Millisecond; {
	}
	pprof.StopCPUProfile()
	fmt.Println("done")
}
