//go:build unix

package workercli_test

import (
	"os"

	"github.com/earshot-mcp/earshot/apps/worker/workercli"
)

// This is a whole main. docs/examples/ownstore also passes a store of its own.
func ExampleMain() {
	workercli.Main("my-worker", os.Args[1:], workercli.Options{})
}
