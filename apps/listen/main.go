//go:build unix

// Command earshot-listen lets a command-line agent answer Discord messages, and prints the events of any
// MCP Events server as lines of JSON. It is an MCP client, and never sees the bot token.
package main

import (
	"os"

	"github.com/earshot-mcp/earshot/apps/listen/listencli"
)

func main() { listencli.Main("earshot-listen", os.Args[1:]) }
