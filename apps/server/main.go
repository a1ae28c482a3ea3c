// Command earshot-server is the MCP server through which an agent subscribes to Discord messages,
// reads their conversations and answers. It keeps no state and never sees the bot token.
package main

import (
	"os"

	"github.com/earshot-mcp/earshot/apps/server/servercli"
)

func main() { servercli.Main("earshot-server", os.Args[1:]) }
