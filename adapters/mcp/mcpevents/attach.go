// Package mcpevents adds MCP Events, in both dialects, to any server of the MCP Go SDK.
//
// This package is for users of the library.
package mcpevents

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// Config says whose events a server offers.
type Config struct {
	Events protocol.Events
	// Feeds, if set, adds events/poll and events/stream for the same events. A stream needs the
	// server to be served by mcphttp or mcpstdio; on other transports only poll is offered.
	Feeds protocol.Feeds
	// Principal names the caller from the request's context. If it is nil, all callers are "".
	Principal func(context.Context) string
	// Grant names the OAuth grant behind the request, with which its subscriptions and streams end.
	// If it is nil, or returns "", there is none.
	Grant func(context.Context) string
	// Logger gets the causes of internal errors. Nil discards them.
	Logger *slog.Logger
}

// Attach adds the events/* methods, advertises them, and makes the server survive a panic in any
// method. Add other receiving middleware first if it needs to see the results of initialize and
// server/discover as the SDK's types.
func Attach(server *mcp.Server, config Config) error {
	if config.Events == nil {
		return errors.New("attach MCP Events: Config.Events is required")
	}
	config.Logger = sdk.Logger(config.Logger)
	err := errors.Join(
		config.add(server, "events/list", config.list),
		config.add(server, "events/subscribe", config.subscribe),
		config.add(server, "events/unsubscribe", config.unsubscribe),
	)
	if config.Feeds != nil {
		err = errors.Join(err, config.add(server, "events/poll", config.poll), config.add(server, "events/stream", config.stream))
	}
	server.AddReceivingMiddleware(sdk.Recover(config.Logger), sdk.AdvertiseEvents(protocol.Extension))
	return err
}

type method func(context.Context, protocol.Caller, sdk.Call) (mcp.Result, error)

func (c Config) add(server *mcp.Server, name string, handle method) error {
	return sdk.AddMethod(server, name, func(ctx context.Context, call sdk.Call) (mcp.Result, error) {
		caller := c.caller(ctx, call)
		result, err := handle(ctx, caller, call)
		if err == nil {
			return result, nil
		}
		if refusal, ok := errors.AsType[*protocol.Error](err); ok {
			return nil, onWire(refusal.In(caller.Dialect))
		}
		if errors.Is(err, errNameMismatch) {
			return nil, refuseName(ctx)
		}
		c.Logger.ErrorContext(ctx, "request failed", "method", name, "error", err)
		return nil, sdk.InternalError()
	})
}

func (c Config) caller(ctx context.Context, call sdk.Call) protocol.Caller {
	caller := protocol.Caller{Dialect: protocol.Draft}
	if call.Declares(protocol.Extension) {
		caller.Dialect = protocol.SEP
	}
	if c.Principal != nil {
		caller.Principal = c.Principal(ctx)
	}
	if c.Grant != nil {
		caller.Grant = c.Grant(ctx)
	}
	return caller
}

// onWire's result must reach the SDK unwrapped, or it loses its data.
func onWire(refusal protocol.WireError) *jsonrpc.Error {
	wire := &jsonrpc.Error{Code: int64(refusal.Code), Message: refusal.Message}
	if refusal.Data != (protocol.ErrorData{}) {
		wire.Data, _ = json.Marshal(refusal.Data) // strings and a number
	}
	return wire
}
