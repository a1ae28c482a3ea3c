package acceptance

import (
	"context"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpauth"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	hooks "github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/client"
)

// gate is a TLS reverse proxy at the server's public URL. It rewrites Host, as nginx does by default.
type gate struct {
	*httptest.Server
	w      *world
	logins atomic.Int32
}

// behindTLS starts both programs.
func behindTLS(t *testing.T) (*world, *gate) {
	w := newWorld(t)
	g := &gate{Server: httptest.NewUnstartedServer(nil), w: w}
	w.startServer("MCP_PUBLIC_URL=https://" + g.Listener.Addr().String())
	w.startWorker()
	server := must(url.Parse(w.serverAt("")))(t)
	g.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(server) }}
	g.StartTLS()
	t.Cleanup(g.Close)
	return w, g
}

func (g *gate) approve(_ context.Context, page string) (url.Values, error) {
	g.logins.Add(1)
	return g.w.consent(g.Client().Transport, page, g.URL+"/authorize"), nil
}

// rawSubscribe is events/subscribe for a client that knows nothing of MCP Events.
type rawSubscribe struct {
	mcp.ParamsBase
	Name     string `json:"name"`
	Delivery any    `json:"delivery"`
}

type rawSubscribed struct {
	mcp.ResultBase
	ID string `json:"id"`
}

func TestTheGoSDKLogsInRefreshesAndSubscribesThroughATLSProxy(t *testing.T) {
	w, gate := behindTLS(t)
	for _, method := range []string{"none", "client_secret_post", "client_secret_basic"} {
		var first *oauth2.Token
		handler := must(auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
			Client: gate.Client(),
			DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
				Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{appRedirect}, TokenEndpointAuthMethod: method},
			},
			AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
				query, err := gate.approve(ctx, args.URL)
				return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, err
			},
			NewTokenSource: func(ctx context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
				first, token.Expiry = token, time.Now() // in place of waiting an hour
				return config.TokenSource(ctx, token), nil
			},
		}))(t)
		sdk := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
		require.NoError(t, mcp.AddSendingCustomMethod[*rawSubscribe, *rawSubscribed](sdk, "events/subscribe"))
		session := must(sdk.Connect(w.ctx, &mcp.StreamableClientTransport{Endpoint: gate.URL + "/mcp", HTTPClient: gate.Client(), OAuthHandler: handler}, nil))(t)
		assert.NotEqual(t, first.RefreshToken, must(must(handler.TokenSource(w.ctx))(t).Token())(t).RefreshToken, method)

		agent := w.receiver(dms)
		must(mcp.CallCustomMethod[*rawSubscribe, *rawSubscribed](w.ctx, session, "events/subscribe", &rawSubscribe{Name: dms, Delivery: agent.params(nil)["delivery"]}))(t)
		id := agent.expect(w.dm("PRIVATE question")).EventID
		replied := must(session.CallTool(w.ctx, &mcp.CallToolParams{Name: "events_dm_reply", Arguments: object{"event_id": id, "content": "answer"}}))(t)
		assert.Equal(t, "sent", replied.StructuredContent.(object)["status"], method)
		assert.EqualValues(t, 1, gate.logins.Swap(0), method)
		require.NoError(t, session.Close())
		agent.unsubscribe()
	}
}

func TestOurClientLogsInRefreshesSubscribesAndLogsInAgainAfterARevocation(t *testing.T) {
	w, gate := behindTLS(t)
	endpoint, records := gate.URL+"/mcp", new(mcpauth.MemoryStore)
	handler := must(mcpauth.New(mcpauth.Config{ServerURL: endpoint, Store: records, RedirectURL: appRedirect, Login: gate.approve, HTTPClient: gate.Client()}))(t)
	subscriptions, got := memstore.NewClient(), make(chan client.Event, 1)
	callback := httptest.NewServer(hooks.NewHandler(client.Receiver{Store: subscriptions, OnEvent: func(_ context.Context, _ client.Subscription, e client.Event) error {
		got <- e
		return nil
	}}))
	t.Cleanup(callback.Close)
	c := must(mcpclient.Connect(w.ctx, mcpclient.Config{URL: endpoint, OAuth: handler, HTTPClient: gate.Client(), Store: subscriptions, AllowLoopback: true}))(t)
	defer c.Close()

	first := must(records.Get(w.ctx, endpoint))(t)
	require.NoError(t, records.Update(w.ctx, endpoint, func(r *mcpauth.Record) error {
		r.Tokens.Expiry = time.Now() // in place of waiting an hour
		return nil
	}))
	must(c.Subscribe(w.ctx, client.Request{Name: dms, URL: callback.URL}))(t)
	w.dm("question")
	select {
	case e := <-got:
		assert.Equal(t, "question", decode[object](w, e.Data)["text"])
	case <-w.ctx.Done():
		require.Fail(t, "no event came")
	}
	refreshed := must(records.Get(w.ctx, endpoint))(t)
	assert.NotEqual(t, first.Tokens.Refresh, refreshed.Tokens.Refresh)
	assert.EqualValues(t, 1, gate.logins.Load())

	w.revokeTokens(&grantee{ID: refreshed.Registration.ClientID, Secret: refreshed.Registration.ClientSecret, Refresh: refreshed.Tokens.Refresh})
	assert.NotEmpty(t, must(c.Events(w.ctx))(t))
	assert.EqualValues(t, 2, gate.logins.Load())
	assert.Equal(t, first.Registration, must(records.Get(w.ctx, endpoint))(t).Registration)
}
