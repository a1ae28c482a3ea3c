package servercli

import (
	"log/slog"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/earshot-mcp/earshot/adapters/oauth"
	"github.com/earshot-mcp/earshot/adapters/socket"
	"github.com/earshot-mcp/earshot/apps/internal/settings"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/tool"
)

type config struct {
	settings.Link // without a socket, Events are off

	bot      message.ID // zero accepts the worker of any bot
	policy   tool.Policy
	token    string
	hosts    []string
	origin   oauth.Origin // zero unless OAuth is on
	logLevel slog.Level

	progressive bool
	fileRoots   []string
}

func readConfig(r *settings.Reader, serve *serveCommand) (config, error) {
	c := config{Link: r.Link(), policy: readPolicy(r), hosts: r.List("MCP_ALLOWED_HOSTS"), logLevel: r.LogLevel()}
	c.bot = r.ID("DISCORD_EXPECTED_BOT_ID")
	c.progressive = r.Word("MCP_TOOL_SURFACE", "full", "progressive") == "progressive"
	c.fileRoots = r.FileRoots()
	if c.Socket != "" {
		r.Require("MCP_EVENTS_OWNER", "the same value as on the worker")
	} else if c.Owner != "" {
		r.Wrong("MCP_EVENTS_SOCKET", "is not set; set it to the worker's socket, or set MCP_EVENTS_STATE_DIR as on the worker")
	} else if serve.Channel {
		r.Wrong("MCP_EVENTS_OWNER", "is needed for --channel; set it and MCP_EVENTS_STATE_DIR as on the worker")
	}
	if serve.HTTP {
		const name, fix = "DISCORD_MCP_ACCESS_TOKEN", "a secret of 32 characters or more, such as the output of: openssl rand -hex 32"
		if c.token = r.Secret(name); utf8.RuneCountInString(c.token) < settings.MinTokenLength {
			r.Wrong(name, "is needed for HTTP, and must be %s", fix)
		}
		c.origin = readOrigin(r, c.Link)
	}
	return c, r.Err()
}

// worker returns a new client of the worker's socket.
func (c config) worker() *socket.Client { return socket.NewClient(c.Socket, c.Owner).ExpectBot(c.bot) }

func readPolicy(r *settings.Reader) tool.Policy {
	policy := r.Policy()
	policy.Only = map[string]string{"dm": tool.DMEvent, "mentions": tool.MentionEvent}[r.Word("MCP_EVENTS_CATALOG", "all", "dm", "mentions")]
	policy.AllowDMs = r.Bool("MCP_ALLOW_USER_SCOPED", false)
	categories := r.List("MCP_CATEGORIES")
	policy.Off = len(categories) > 0 && !slices.ContainsFunc(categories, func(category string) bool {
		return strings.EqualFold(category, "messages") || strings.EqualFold(category, "all")
	})
	return policy
}
