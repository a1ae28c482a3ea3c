package mcpclient_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpschema"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

func TestSubscriptionsAndToolsWorkOnEveryTransportAndRevision(t *testing.T) {
	overHTTP := func(handler http.Handler) mcpclient.Config { return mcpclient.Config{URL: wiretest.Listen(t, handler)} }
	overPipe := func(revisions ...string) mcpclient.Config {
		ours, theirs := mcp.NewInMemoryTransports()
		_, err := newServer(&events{}, revisions...).Connect(t.Context(), theirs, nil)
		require.NoError(t, err)
		return mcpclient.Config{Transport: ours}
	}
	for name, way := range map[string]struct {
		config   mcpclient.Config
		revision string
	}{
		"HTTP":             {overHTTP(stateless(newServer(&events{}))), wiretest.Stateless},
		"HTTP in sessions": {overHTTP(stateful(t)), older},
		"command":          {mcpclient.Config{Command: command}, wiretest.Stateless},
		"pipe":             {overPipe(), wiretest.Stateless},
		"older pipe":       {overPipe(older), older},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, store := t.Context(), memstore.NewClient()
			way.config.Store, way.config.ValidateArguments = store, mcpschema.Arguments
			connecting, connected := context.WithCancel(ctx)
			c, err := mcpclient.Connect(connecting, way.config)
			connected()
			require.NoError(t, err)
			session, err := c.Session(ctx)
			require.NoError(t, err)
			require.Equal(t, way.revision, session.InitializeResult().ProtocolVersion)

			catalog, err := c.Events(ctx)
			require.NoError(t, err)
			require.Contains(t, string(catalog[0].InputSchema), large)
			_, err = c.Subscribe(ctx, client.Request{Name: comments.Name, URL: comments.URL})
			require.ErrorIs(t, err, mcpschema.ErrMismatch)
			subscription, err := c.Subscribe(ctx, comments)
			require.NoError(t, err)
			require.Equal(t, string(protocol.SEP), subscription.ID, "the extension is declared")
			require.Equal(t, large, subscription.Cursor, "the arguments arrive unchanged")
			_, err = c.Refresh(ctx, subscription.ID)
			require.NoError(t, err)
			require.NoError(t, c.Unsubscribe(ctx, subscription.Key))
			_, err = store.Get(ctx, subscription.Key)
			require.ErrorIs(t, err, client.ErrNotFound)

			tools, err := c.ListTools(ctx, nil)
			require.NoError(t, err)
			require.Len(t, tools.Tools, 2)
			params := &mcp.CallToolParams{Name: "echo", Arguments: json.RawMessage(large)}
			result, err := c.CallTool(ctx, params)
			require.NoError(t, err)
			require.Equal(t, map[string]any{"id": json.Number("9007199254740993")}, result.StructuredContent)
			require.Nil(t, params.Meta)
			_, err = c.CallTool(ctx, &mcp.CallToolParams{Name: "none"})
			require.ErrorIs(t, err, protocol.InvalidParams)

			same, err := c.Session(ctx)
			require.NoError(t, err)
			require.Same(t, session, same)
			require.NoError(t, c.Close())
			require.NoError(t, c.Close())
			require.ErrorIs(t, echo(ctx, c), mcpclient.ErrClosed)
		})
	}
}

func TestRequestsCarryTheNameTheRevisionAndTheToken(t *testing.T) {
	for revision, back := range map[string]http.Handler{wiretest.Stateless: stateless(newServer(&events{})), older: stateful(t)} {
		f := newFront(t, back)
		c := connect(t, mcpclient.Config{URL: f.url, Token: token + "\n", Store: memstore.NewClient()})
		for name, want := range map[string]string{"comment.created": "comment.created", "größe.geändert": "=?base64?Z3LDtsOfZS5nZcOkbmRlcnQ=?="} {
			subscription, err := c.Subscribe(t.Context(), client.Request{Name: name, URL: comments.URL})
			require.NoError(t, err)
			require.NoError(t, c.Unsubscribe(t.Context(), subscription.Key))
			for _, method := range []string{"events/subscribe", "events/unsubscribe"} {
				header := f.seen(method)[len(f.seen(method))-1]
				require.Equal(t, want, header.Get("Mcp-Name"))
				require.Equal(t, revision, header.Get("Mcp-Protocol-Version"))
				require.Equal(t, "Bearer "+token, header.Get("Authorization"))
			}
		}
		if revision == older {
			require.Equal(t, older, f.seen("notifications/initialized")[0].Get("Mcp-Protocol-Version"))
		}
	}
}

func TestEitherCapabilityLocationOffersEvents(t *testing.T) {
	for capabilities, want := range map[string]error{
		`{"events":{}}`: nil,
		`{"extensions":{"` + protocol.Extension + `":{}}}`: nil,
		`{"events":null,"extensions":{"other":{}}}`:        mcpclient.ErrNoEvents,
		`{"events":false}`: mcpclient.ErrNoEvents,
		`{}`:               mcpclient.ErrNoEvents,
	} {
		for _, handshake := range []string{"server/discover", "initialize"} {
			f := newFront(t, stateless(newServer(&events{})))
			f.answer(handshake, reply(200, `"result":{"supportedVersions":["2026-07-28"],"protocolVersion":"`+older+`","capabilities":`+capabilities+`}`))
			f.answer("server/discover", page(400))
			c := connect(t, mcpclient.Config{URL: f.url})
			_, err := c.Events(t.Context())
			require.ErrorIs(t, err, want, capabilities)
			require.NoError(t, echo(t.Context(), c))
			require.Len(t, f.seen("server/discover"), 1)
		}
	}
}

func TestRenewCompletesAPendingSubscriptionAndEndsWithTheClient(t *testing.T) {
	c, f := start(t)
	f.answer("events/subscribe", page(502))
	_, err := c.Subscribe(t.Context(), comments)
	require.ErrorAs(t, err, new(*client.SubscribeError))
	require.ErrorIs(t, err, mcpclient.ErrOutcomeUnknown)

	renewed := make(chan client.Subscription, 1)
	done := background(func() error {
		return c.Renew(t.Context(), client.RenewOptions{OnTruncated: func(s client.Subscription) { renewed <- s }})
	})
	require.Equal(t, client.Active, (<-renewed).Status)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	require.NoError(t, c.Renew(stopped, client.RenewOptions{}))
	require.NoError(t, c.Close())
	require.ErrorIs(t, <-done, mcpclient.ErrClosed)
}

func TestABadConfigIsRefusedWithItsFault(t *testing.T) {
	url := wiretest.Listen(t, http.NotFoundHandler())
	for want, config := range map[string]mcpclient.Config{
		"set one of":       {},
		"set only one of":  {URL: url, Command: command},
		"need a URL":       {Command: command, Token: token},
		"https:// or http": {URL: "127.0.0.1:1/mcp?key=private"},
		"Token or OAuth":   {URL: url, Token: token, OAuth: &login{}},
		"line break":       {URL: url, Token: "private\ntoken"},
		"Store or Managed": {URL: url, Store: memstore.NewClient(), Managed: manage(&backend{})},
		"no backend":       {URL: url, Managed: manage(nil)},
	} {
		_, err := mcpclient.Connect(t.Context(), config)
		require.ErrorIs(t, err, mcpclient.ErrConfig)
		require.Equal(t, config.Store != nil, errors.Is(err, mcpclient.ErrBothModes))
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "private")
	}
}

func TestConnectSaysWhyItFailed(t *testing.T) {
	_, err := mcpclient.Connect(t.Context(), mcpclient.Config{URL: wiretest.Listen(t, http.NotFoundHandler())})
	require.ErrorContains(t, err, "HTTP 404; check that its path")
	_, err = mcpclient.Connect(t.Context(), mcpclient.Config{Command: func() *exec.Cmd { return exec.Command("no-such-mcp-server") }})
	require.ErrorIs(t, err, exec.ErrNotFound)
}
