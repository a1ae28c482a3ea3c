package mcpclient_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

func TestARefusalKeepsItsKindAndData(t *testing.T) {
	refusal := protocol.CallbackEndpoint.Errorf("no echo").With(protocol.ErrorData{Reason: protocol.Timeout})
	c := connect(t, mcpclient.Config{URL: wiretest.Listen(t, stateless(newServer(&events{refusal}))), Store: memstore.NewClient()})
	_, err := c.Subscribe(t.Context(), comments)
	require.ErrorIs(t, err, protocol.CallbackEndpoint)
	sent, _ := errors.AsType[*client.ServerError](err)
	require.Equal(t, protocol.Timeout, sent.Details().Reason)
}

func TestAnErrorOfTheServerIsAServerErrorUnderAnyStatusAndCode(t *testing.T) {
	for _, test := range []struct {
		status, code int
		id           string
	}{
		{200, -32011, ""}, {200, -32003, ""}, {200, -32004, ""}, {200, -32005, ""}, {400, -32020, ""},
		{400, -32600, `"id":null,`}, {403, -32024, ""}, {404, -32601, ""}, {429, -32025, ""}, {500, -32603, ""},
	} {
		c, f := start(t)
		f.answer("events/subscribe", reply(test.status, fmt.Sprintf(`%s"error":{"code":%d,"message":"no","data":%s}`, test.id, test.code, large)))
		_, err := c.Subscribe(t.Context(), comments)
		sent, _ := errors.AsType[*client.ServerError](err)
		require.Equal(t, &client.ServerError{Code: test.code, Message: "no", Data: []byte(large)}, sent, "%v: %v", test, err)
		require.NotErrorIs(t, err, mcpclient.ErrOutcomeUnknown)
		require.NoError(t, echo(t.Context(), c))
	}
}

func TestAResultOfTheWrongShapeIsABadAnswer(t *testing.T) {
	c, f := start(t)
	f.answer("events/list", reply(200, `"result":[]`))
	_, err := c.Events(t.Context())
	require.ErrorIs(t, err, client.ErrBadAnswer)
}

func TestRefusedCredentialsAreAnAuthErrorWithoutTheToken(t *testing.T) {
	guarded := wiretest.Listen(t, mcphttp.Handler(newServer(nil), mcphttp.Config{Token: "another"}))
	_, err := mcpclient.Connect(t.Context(), mcpclient.Config{URL: guarded, Token: token})
	require.ErrorAs(t, err, new(*mcpclient.AuthError))

	c, f := start(t)
	for status, answer := range map[int]http.HandlerFunc{
		401: reply(401, `"id":null,"error":{"code":-32000,"message":"`+token+` has expired"}`),
		403: page(403),
	} {
		f.answer("tools/call", answer)
		err := echo(t.Context(), c)
		denied, ok := errors.AsType[*mcpclient.AuthError](err)
		require.True(t, ok, err)
		require.Equal(t, status, denied.Status)
		require.NotContains(t, err.Error(), "private")
		require.NotErrorIs(t, err, mcpclient.ErrOutcomeUnknown)
		require.NoError(t, echo(t.Context(), c))
	}
	require.Len(t, f.seen("server/discover"), 1)
}

func TestOnlyARedirectOfTheSameRequestWithinTheOriginIsFollowed(t *testing.T) {
	elsewhere := wiretest.Listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the request left its origin") }))
	c, f := start(t)
	for status, to := range map[int]string{307: elsewhere, 308: elsewhere, 302: "/mcp"} {
		f.answer("tools/call", http.RedirectHandler(to, status).ServeHTTP)
		got, _ := errors.AsType[*mcpclient.StatusError](echo(t.Context(), c))
		require.Equal(t, &mcpclient.StatusError{Status: status}, got)
	}
	f.answer("tools/call", http.RedirectHandler("/mcp", http.StatusTemporaryRedirect).ServeHTTP)
	require.NoError(t, echo(t.Context(), c))
	require.Equal(t, "Bearer "+token, f.seen("tools/call")[4].Get("Authorization"))
}

// login is an OAuth handler that has its token after the first challenge.
type login struct {
	token string
	err   error
	count int
}

func (l *login) TokenSource(context.Context) (oauth2.TokenSource, error) {
	if l.count == 0 {
		return nil, nil
	}
	return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: l.token}), nil
}

func (l *login) Authorize(_ context.Context, _ *http.Request, response *http.Response) error {
	l.count++
	return errors.Join(l.err, response.Body.Close())
}

func TestConnectLogsInOnce(t *testing.T) {
	url := wiretest.Listen(t, mcphttp.Handler(newServer(nil), mcphttp.Config{Token: token}))
	good := &login{token: token}
	require.NoError(t, echo(t.Context(), connect(t, mcpclient.Config{URL: url, OAuth: good})))
	require.Equal(t, 1, good.count)

	for _, bad := range []*login{{token: "another"}, {err: errors.New("the owner said no")}} {
		_, err := mcpclient.Connect(t.Context(), mcpclient.Config{URL: url, OAuth: bad})
		require.ErrorAs(t, err, new(*mcpclient.AuthError))
		require.True(t, bad.err == nil || errors.Is(err, bad.err), err)
		require.Equal(t, 1, bad.count)
	}
}
