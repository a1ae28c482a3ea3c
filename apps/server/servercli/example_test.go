package servercli_test

import "github.com/earshot-mcp/earshot/apps/server/servercli"

// A real program passes os.Args[1:].
func ExampleMain() {
	servercli.Main("my-server", []string{"version"})
	// Output: my-server dev
}
