// Computes in the leaf that its argument names. Neither leaf has a frame of its own.
package main

import "C"

import "os"

type summer struct{ sum int }

var total int

//go:noinline
func direct() {
	for i := 0; i < 500000; i++ {
		total += i
	}
}

//go:noinline
func (s *summer) indirect() {
	for i := 0; i < 500000; i++ {
		s.sum += i
	}
}

var worker interface{ indirect() } = &summer{}

func main() {
	for {
		if os.Args[1] == "main.direct" {
			direct()
		} else {
			worker.indirect()
		}
	}
}
