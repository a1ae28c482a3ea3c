package mcpclient_test

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpevents"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

func TestAnArgumentMarkedAsAHeaderIsSentAsOne(t *testing.T) {
	var runs atomic.Int32
	server := newServer(nil)
	mark := func(header string) {
		schema := json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"` + header + `"}}}`)
		server.AddTool(&mcp.Tool{Name: "query", InputSchema: schema}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			runs.Add(1)
			return &mcp.CallToolResult{}, nil
		})
	}
	f := newFront(t, stateless(server))
	c := connect(t, mcpclient.Config{URL: f.url})
	query := func(region, header string) string {
		_, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "query", Arguments: map[string]string{"region": region}})
		require.NoError(t, err)
		calls := f.seen("tools/call")
		return calls[len(calls)-1].Get(header)
	}

	mark("Region")
	require.Equal(t, "eu", query("eu", "Mcp-Param-Region"))
	require.Equal(t, "=?base64?w6k=?=", query("é", "Mcp-Param-Region"))
	require.Len(t, f.seen("tools/call"), 2, "the first try has the header")
	require.Len(t, f.seen("tools/list"), 1)

	mark("Zone")
	require.Equal(t, "eu", query("eu", "Mcp-Param-Zone"), "a changed schema is read again")
	require.EqualValues(t, 3, runs.Load())
}

func TestArgumentsThatNoAuthorizeChecksMustFitTheInputSchema(t *testing.T) {
	ctx, store := t.Context(), memstore.New()
	log, err := event.Open(ctx, event.Config{Store: store})
	require.NoError(t, err)
	schema := []byte(`{"type":"object","properties":{"repo":{"type":"string"}},"required":["repo"]}`)
	types := event.Catalog{
		{Definition: protocol.Definition{Name: "plain", InputSchema: schema}},
		{Definition: protocol.Definition{Name: "remote", InputSchema: []byte(`{"$ref":"https://schemas.example/a"}`)}},
		{
			Definition: protocol.Definition{Name: "filled", InputSchema: schema},
			Authorize:  func(string, json.RawMessage) (json.RawMessage, error) { return []byte(`{"repo":"a"}`), nil },
		},
	}
	server := newServer(nil)
	require.NoError(t, mcpevents.Attach(server, mcpevents.Config{
		Events: subscription.NewService(subscription.Config{Log: log, Catalog: types, Store: store, Poster: struct{ callback.Poster }{}}),
		Feeds:  feed.NewService(feed.Config{Log: log, Catalog: types}),
	}))
	records := memstore.NewClient()
	c := connect(t, mcpclient.Config{URL: newFront(t, stateless(server)).url, Store: records})
	follow := func(name, arguments, mode string) (err error) {
		for _, err = range c.Follow(ctx, client.Feed{Name: name, Arguments: []byte(arguments), Mode: mode}) {
			break
		}
		return err
	}

	for _, mode := range []string{protocol.Poll, protocol.Push} {
		require.ErrorIs(t, follow("plain", `{"repo":7}`, mode), protocol.InvalidParams)
		require.ErrorContains(t, follow("plain", ``, mode), "required")
		require.NoError(t, follow("plain", `{"repo":"a"}`, mode))
		require.NoError(t, follow("filled", `{}`, mode))
		require.NoError(t, follow("remote", `{}`, mode))
	}
	_, err = c.Subscribe(ctx, client.Request{Key: "k", Name: "plain", URL: comments.URL})
	require.ErrorIs(t, err, protocol.InvalidParams)
	require.NoError(t, c.Unsubscribe(ctx, "k"))
	_, err = records.Get(ctx, "k")
	require.ErrorIs(t, err, client.ErrNotFound)
}
