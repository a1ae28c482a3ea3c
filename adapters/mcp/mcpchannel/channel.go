// Package mcpchannel makes an MCP server a channel of Claude Code, which takes no MCP Events: each
// Discord event becomes a notification, and each permission prompt a question in the author's DM.
//
// This package is for users of the library.
package mcpchannel

import (
	"context"
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/feature"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
)

const (
	capability   = "claude/channel"
	notification = "notifications/claude/channel"
	retryWait    = 250 * time.Millisecond
	// warmUp outlasts the time after initialized in which Claude Code is reported to drop notifications.
	warmUp = 3 * time.Second
)

// Config says which events a channel carries.
type Config struct {
	// Events must pass only the events of people whom the owner trusts with the agent.
	Events protocol.Streamer
	// Name is the event type to ask for. Empty means both.
	Name string
	// Features say which tools the instructions may name.
	Features feature.Set
	// ToolsOff says that the host has no tools at all, as with [tool.Policy.Off].
	ToolsOff bool
	// Backend, with the feature ask, puts the host's permission prompts to the author. Guard it as for the tools.
	Backend tool.Backend
	// Logger hears when the events come and go. Nil discards that.
	Logger *slog.Logger
}

// NewServer returns a server that sends the events from notifications/initialized on, and outlasts
// every fault of their source. Add the tools to it, and serve it with mcpstdio.
func NewServer(implementation *mcp.Implementation, config Config) *mcp.Server {
	if config.Events == nil {
		panic("mcpchannel.Config needs Events")
	}
	config.Logger = sdk.Logger(config.Logger)
	experimental := map[string]any{capability: struct{}{}}
	relays := config.Backend != nil && config.Features.Has(feature.Ask) && !config.ToolsOff
	if relays {
		experimental[permissionCapability] = struct{}{}
	}
	server := mcp.NewServer(implementation, &mcp.ServerOptions{
		Instructions: config.instructions(),
		Capabilities: &mcp.ServerCapabilities{Experimental: experimental},
		// Claude Code does not take a server that negotiates a later revision as a channel.
		SupportedProtocolVersions: sdk.SessionRevisions(),
		InitializedHandler:        func(ctx context.Context, _ *mcp.InitializedRequest) { go config.run(ctx) },
	})
	if relays {
		server.AddReceivingMiddleware(config.relayPrompts)
	}
	server.AddReceivingMiddleware(sdk.Recover(config.Logger))
	return server
}

// run lasts as long as the host listens.
func (c Config) run(ctx context.Context) {
	ctx, stream := sdk.Unsolicited(ctx)
	if stream == nil {
		c.Logger.Error("the channel carries no events, because it is not served by mcpstdio")
		return
	}
	defer stream.Close()
	f := &forwarder{Config: c, stream: stream, bookmark: inbox.Bookmark{Name: c.Name, Began: time.Now()}}
	for {
		err := c.Events.Stream(ctx, protocol.Caller{}, f.bookmark.Params(time.Now()), func(notice protocol.Notice) error {
			return f.forward(ctx, notice)
		})
		if stream.Cut() {
			return
		}
		f.complain(err)
		if clock.Sleep(ctx, clock.System{}, retryWait) != nil {
			return
		}
	}
}

type forwarder struct {
	Config
	stream *sdk.Stream

	bookmark inbox.Bookmark
	open     bool
	fault    string // the latest that was logged
}

func (f *forwarder) forward(ctx context.Context, notice protocol.Notice) (err error) {
	switch {
	case notice.Kind == protocol.EventNotice:
		var n note
		if n, err = eventNote(*notice.Event, notice.Missed); err == nil {
			err = f.tell(ctx, n)
		}
	case notice.Truncated:
		err = f.tell(ctx, gapNote)
	case notice.Left > 0:
		err = f.tell(ctx, leftNote(notice.Left, notice.MoreLeft))
	}
	if err != nil {
		return err
	}
	if !f.open {
		f.Logger.Info("channel open")
	}
	f.bookmark.Pass(notice)
	f.open, f.fault = true, ""
	return nil
}

// tell holds back every note during the warm-up, the new ones too: they would be dropped as well, and must not overtake.
func (f *forwarder) tell(ctx context.Context, n note) error {
	if rest := warmUp - time.Since(f.bookmark.Began); rest > 0 {
		if err := clock.Sleep(ctx, clock.System{}, rest); err != nil {
			return err
		}
	}
	return sdk.Notify(f.stream, notification, n)
}

func (f *forwarder) complain(err error) {
	if f.open = false; f.fault != err.Error() {
		f.fault = err.Error()
		f.Logger.Warn("channel waits for its events", "error", err)
	}
}
