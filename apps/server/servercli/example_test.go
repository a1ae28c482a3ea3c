package servercli_test

import (
	"os"

	"github.com/earshot-mcp/earshot/apps/server/servercli"
)

// This is a whole main.
func ExampleMain() {
	servercli.Main("my-server", os.Args[1:])
}
