// Writes Go's own profiles into the working directory, as pprof and, all but the CPU's, as text.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte

func create(name string) *os.File {
	file, err := os.Create(name)
	if err != nil {
		panic(err)
	}
	return file
}

func hoard() {
	for i := 0; i < 8192; i++ {
		kept = append(kept, make([]byte, 4096))
	}
}

func crunch(context.Context) {
	for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
	}
}

func wait() {
	<-time.After(50 * time.Millisecond)
}

func main() {
	pprof.StartCPUProfile(create("cpu.pb.gz"))
	pprof.Do(context.Background(), pprof.Labels("route", "/cart"), crunch)
	pprof.StopCPUProfile()

	hoard()
	runtime.GC()
	pprof.Lookup("heap").WriteTo(create("heap.pb.gz"), 0)
	pprof.Lookup("heap").WriteTo(create("heap.txt"), 1)

	runtime.SetBlockProfileRate(1)
	wait()
	for _, name := range []string{"block", "goroutine"} {
		pprof.Lookup(name).WriteTo(create(name+".pb.gz"), 0)
		pprof.Lookup(name).WriteTo(create(name+".txt"), 1)
	}
}
