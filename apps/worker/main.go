// Command earshot-worker records authorized Discord messages, delivers them as signed webhooks and
// sends the agent's replies. It alone holds the bot token and the store.
package main

import (
	"os"

	"github.com/earshot-mcp/earshot/apps/worker/workercli"
)

func main() { workercli.Main("earshot-worker", os.Args[1:], workercli.Options{}) }
