//go:build !unix

package workercli

import (
	"fmt"
	"os"
)

func run(name string, _ []string, _ Options) {
	fmt.Fprintln(os.Stderr, name,
		"runs on Linux and macOS only, because it relies on Unix file permissions. On Windows, use WSL.")
	os.Exit(78)
}
