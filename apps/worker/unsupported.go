//go:build !unix

package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "earshot-worker runs on Linux and macOS only, because it relies on Unix file permissions. On Windows, use WSL.")
	os.Exit(78)
}
