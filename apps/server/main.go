// Command earshot-server is the MCP server through which an agent subscribes to Discord messages,
// reads their conversations and answers. It keeps no state and never sees the bot token.
package main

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

func main() {
	program.Main(new(cli), "earshot-server", "The MCP server of Earshot. It reaches Discord through earshot-worker.")
}
