// A function whose symbol looks like a compiler's name for the cold part of another.
package main

//go:noinline
func cold() int { return 1 }

func main() { println(cold()) }
