package servercli

import (
	"context"
	"log/slog"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/adapters/oauth"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
)

func readOrigin(r *settings.Reader, link settings.Link) oauth.Origin {
	const name = "MCP_PUBLIC_URL"
	text := r.Text(name)
	if text == "" {
		return oauth.Origin{}
	}
	origin, err := oauth.ParseOrigin(text)
	if err != nil {
		r.Wrong(name, "%v", err)
	} else if link.Socket == "" {
		r.Wrong(name, "turns OAuth on, whose grants the worker keeps; set MCP_EVENTS_OWNER and MCP_EVENTS_STATE_DIR as on the worker")
	}
	return origin
}

// startOAuth returns nil if OAuth is off.
func startOAuth(ctx context.Context, c config, logger *slog.Logger) mcphttp.OAuth {
	if c.origin == (oauth.Origin{}) {
		return nil
	}
	server := oauth.New(oauth.Config{
		Origin: c.origin, Secret: c.token, Keeper: c.worker().Grants(), Features: c.policy.Features, Logger: logger,
	})
	go server.Announce(ctx) // the worker may start later
	return server
}
