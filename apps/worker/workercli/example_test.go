//go:build unix

package workercli_test

import "github.com/earshot-mcp/earshot/apps/worker/workercli"

// A real program passes os.Args[1:]. docs/examples/ownstore also passes a store of its own.
func ExampleMain() {
	workercli.Main("my-worker", []string{"version"}, workercli.Options{})
	// Output: my-worker dev
}
