// Keeps 64 MiB on Go's heap until its input ends. Through cgo, so that it loads libraries.
package main

import "C"

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

var kept []byte

func main() {
	kept = bytes.Repeat([]byte{1}, 64<<20)
	fmt.Println("ready")
	io.Copy(io.Discard, os.Stdin)
}
