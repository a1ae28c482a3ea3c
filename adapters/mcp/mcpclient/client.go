// Package mcpclient connects a Go program to any MCP Events server, in either dialect, over
// Streamable HTTP or stdio. It lists events, follows them or subscribes to them, and calls tools.
//
// A call that finds the connection broken makes a new one. An error that the server sent is a
// *[client.ServerError]; a request that got no answer is [ErrOutcomeUnknown].
//
// This package is for users of the library.
package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/sdk"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// Client talks to one server. It is safe for concurrent use.
type Client struct {
	link       *link
	subscriber *client.Subscriber // nil without Config.Store
	backend    Backend            // nil without Config.Managed
}

// Connect opens a session. ctx bounds that alone: the client lasts until Close.
func Connect(ctx context.Context, config Config) (*Client, error) {
	config.URL, config.Token = strings.TrimSpace(config.URL), strings.TrimSpace(config.Token)
	if err := config.check(); err != nil {
		return nil, err
	}
	backend, err := config.backend(ctx)
	if err != nil {
		return nil, err
	}
	c := &Client{link: newLink(config), backend: backend}
	if config.Store != nil {
		c.subscriber = client.NewSubscriber(client.Config{
			Server: c.link, Store: config.Store, Clock: clock.System{}, Random: rand.Reader,
			AllowLoopback: config.AllowLoopback, ValidateArguments: config.ValidateArguments,
		})
	}
	if _, err := c.link.session(ctx); err != nil {
		_ = c.Close() // the first failure says more
		return nil, err
	}
	return c, nil
}

func newLink(config Config) *link {
	l := &link{transport: config.transport, logger: sdk.Logger(config.Logger)}
	l.dialer = sdk.Dialer{
		Implementation: cmp.Or(config.Implementation, &mcp.Implementation{Name: "earshot-client", Version: "1"}),
		Logger:         l.logger, Extension: protocol.Extension, Token: config.Token,
	}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

// Close ends the calls in progress, the session, and a server that Command started. Subscriptions stay.
func (c *Client) Close() error { return c.link.close() }

// Events returns the server's whole catalog, or [ErrNoEvents].
func (c *Client) Events(ctx context.Context) ([]protocol.Definition, error) {
	return client.List(ctx, c.link)
}

// ListTools returns a page of the server's tools. Nil params ask for the first.
func (c *Client) ListTools(ctx context.Context, params *mcp.ListToolsParams) (*mcp.ListToolsResult, error) {
	var result *mcp.ListToolsResult
	_, err := c.link.do(ctx, request{harmless: true, send: func(ctx context.Context, session *sdk.Session) (err error) {
		result, err = session.ListTools(ctx, copyOf(params))
		return err
	}})
	return result, err
}

// CallTool calls a tool, and never repeats a call on which the server may have acted: that fails
// with [ErrOutcomeUnknown]. Numbers in StructuredContent are json.Number, so that none is rounded.
// Over HTTP, an argument that the tool marks with x-mcp-header is also sent as its Mcp-Param-* header.
func (c *Client) CallTool(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	var result *mcp.CallToolResult
	raw, err := c.link.do(ctx, request{callsTool: true, send: func(ctx context.Context, session *sdk.Session) (err error) {
		result, err = session.CallTool(ctx, copyOf(params))
		return err
	}})
	if err != nil || result.StructuredContent == nil {
		return result, err
	}
	var exact struct{ StructuredContent any }
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&exact)
	result.StructuredContent = exact.StructuredContent
	return result, err
}

// copyOf shields the caller's params from the SDK, which writes a session's revision into them.
func copyOf[T any, P interface {
	*T
	mcp.Params
}](params P) P {
	copied := P(new(T))
	if params != nil {
		*copied = *params
		copied.SetMeta(maps.Clone(params.GetMeta()))
	}
	return copied
}

// Session returns the SDK's session, for the rest of MCP; its errors are the SDK's. Ask for it at
// each use, since a reconnection replaces it.
func (c *Client) Session(ctx context.Context) (*mcp.ClientSession, error) {
	session, err := c.link.session(ctx)
	if err != nil {
		return nil, err
	}
	return session.ClientSession, nil
}
