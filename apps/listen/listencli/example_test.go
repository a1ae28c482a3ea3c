//go:build unix

package listencli_test

import (
	"os"

	"github.com/earshot-mcp/earshot/apps/listen/listencli"
)

// This is a whole main.
func ExampleMain() {
	listencli.Main("my-listener", os.Args[1:])
}
