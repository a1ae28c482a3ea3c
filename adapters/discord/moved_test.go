package discord_test

import (
	"context"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/core/message"
)

// Listener is an alias of a type in core, which apidiff cannot follow. Released code like this must still compile.
var (
	_ = discord.Listener{Guild: message.ID(1), Message: func(message.Message) {}, Up: func(bool) {}, Down: func(string) {}}

	_ func(*discord.Client, context.Context, discord.Listener) error = (*discord.Client).Listen
)
