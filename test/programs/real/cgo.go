// Goroutines that call C, under Go's own profiler, which writes own.profile.
// Starts at a line on stdin, and ends when stdin does.
package main

/*
#include <stdlib.h>

static void churn(void) {
	for (int i = 0; i < 1000; i++) {
		void *volatile block = malloc(4096);
		free(block);
	}
}
*/
import "C"

import (
	"fmt"
	"io"
	"os"
	"runtime/pprof"
)

func descend(depth int) int {
	if depth < 2 {
		return depth
	}
	return descend(depth-1) + descend(depth-2)
}

func main() {
	fmt.Scanln()
	file, err := os.Create("own.profile")
	if err != nil {
		panic(err)
	}
	pprof.StartCPUProfile(file)
	results := make(chan int)
	for i := 0; i < 8; i++ {
		go func() {
			sum := 0
			for round := 0; round < 300; round++ {
				C.churn()
				sum += descend(24)
			}
			results <- sum
		}()
	}
	for i := 0; i < 8; i++ {
		fmt.Println(<-results)
	}
	pprof.StopCPUProfile()
	file.Close()
	fmt.Println("done")
	io.Copy(io.Discard, os.Stdin)
}
