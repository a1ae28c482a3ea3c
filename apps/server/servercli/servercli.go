// Package servercli is the whole command line of earshot-server, with its settings, for another main to
// run: the stock server inside a larger program.
//
// This package is for users of the library.
package servercli

import (
	"github.com/alecthomas/kong"

	"github.com/earshot-mcp/earshot/apps/internal/program"
)

type cli struct {
	EnvFile     string           `help:"Settings file (default: server.env in ~/.config/earshot)." placeholder:"FILE"`
	ShowVersion kong.VersionFlag `name:"version" help:"Print the version."`

	Serve   serveCommand           `cmd:"" default:"withargs" help:"Serve MCP on stdio, or with --http on /mcp."`
	Version program.VersionCommand `cmd:"" help:"Print the version."`
}

// Main runs the command that args choose; they do not include the program's name. Help and errors call
// the program by name. Main handles the signals to stop, and returns if the command succeeds. After
// --help, --version or a failure it ends the process, with 78 if a restart cannot mend the failure.
func Main(name string, args []string) {
	program.Main(new(cli), name, "The MCP server of Earshot. It reaches Discord through earshot-worker.", args)
}
