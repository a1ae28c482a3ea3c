package mcpclient_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/core/client"
)

func TestALostAnswerRepeatsAListButNeverAToolCall(t *testing.T) {
	body := func(mediaType, text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", mediaType)
			fmt.Fprint(w, text)
		}
	}
	for name, fault := range map[string]http.HandlerFunc{
		"200 page": page(200), "404 page": page(404), "502 page": page(502), "530 page": page(530),
		"a gateway's JSON-RPC": reply(502, `"id":null,"error":{"code":-32011,"message":"no upstream"}`),
		"hang-up":              hangUp,
		"cut JSON":             body("application/json", `{"jsonrpc":"2.0","id"`),
		"empty stream":         body("text/event-stream", ""),
	} {
		t.Run(name, func(t *testing.T) {
			c, f := start(t)
			f.answer("tools/call", fault)
			err := echo(t.Context(), c)
			require.ErrorIs(t, err, mcpclient.ErrOutcomeUnknown)
			require.NotErrorAs(t, err, new(*client.ServerError))
			require.NotContains(t, err.Error(), "private")
			require.Len(t, f.seen("tools/call"), 1)
			require.NoError(t, echo(t.Context(), c))

			f.answer("events/list", fault, fault, fault)
			_, err = c.Events(t.Context())
			require.ErrorIs(t, err, mcpclient.ErrOutcomeUnknown)
			_, err = c.Events(t.Context())
			require.NoError(t, err)
			require.Len(t, f.seen("events/list"), 4)
		})
	}
}

func TestACallThatARestartedServerTurnedAwayIsSentAgain(t *testing.T) {
	f := newFront(t, stateless(newServer(&events{})))
	c := connect(t, mcpclient.Config{URL: f.url})
	for _, back := range []http.Handler{stateless(newServer(&events{}, older)), stateless(newServer(&events{}))} {
		f.restart(back)
		require.NoError(t, echo(t.Context(), c))
	}

	f = newFront(t, stateful(t))
	c = connect(t, mcpclient.Config{URL: f.url})
	f.restart(stateful(t))
	require.NoError(t, echo(t.Context(), c))
	f.answer("tools/call", reply(400, `"id":null,"error":{"code":-32000,"message":"no such session"}`))
	require.NoError(t, echo(t.Context(), c))
	require.Len(t, f.seen("initialize"), 3)
}

func TestAServerThatIsDownHasNotActed(t *testing.T) {
	server := httptest.NewServer(stateless(newServer(nil)))
	c := connect(t, mcpclient.Config{URL: server.URL + "/mcp?key=private", HTTPClient: server.Client()})
	server.Close()
	err := echo(t.Context(), c)
	require.ErrorContains(t, err, "connection refused")
	require.NotErrorIs(t, err, mcpclient.ErrOutcomeUnknown)
	require.NotErrorAs(t, err, new(*client.ServerError))
	require.NotContains(t, err.Error(), "private")
}

func TestACommandThatDiedIsStartedOnceForAllCalls(t *testing.T) {
	var started []*exec.Cmd
	c := connect(t, mcpclient.Config{Command: func() *exec.Cmd {
		started = append(started, command())
		return started[len(started)-1]
	}})
	_, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "exit"})
	require.ErrorIs(t, err, mcpclient.ErrOutcomeUnknown)
	require.NotErrorAs(t, err, new(*client.ServerError))

	var calls []<-chan error
	for range 20 {
		calls = append(calls, background(func() error { return echo(t.Context(), c) }))
	}
	for _, done := range calls {
		require.NoError(t, <-done)
	}
	require.NoError(t, c.Close())
	require.Len(t, started, 2)
	require.Equal(t, 3, started[0].ProcessState.ExitCode())
	require.Equal(t, 0, started[1].ProcessState.ExitCode())
}

func TestAnErrorPageLeavesOtherCallsRunning(t *testing.T) {
	c, f := start(t)
	slow, arrived, release := stall(f.back)
	f.answer("tools/call", slow, page(530))
	done := background(func() error { return echo(t.Context(), c) })
	<-arrived
	require.ErrorAs(t, echo(t.Context(), c), new(*mcpclient.StatusError))
	require.NoError(t, echo(t.Context(), c))
	close(release)
	require.NoError(t, <-done)
	require.Len(t, f.seen("server/discover"), 2)
}

func TestACallerThatGivesUpOnAReconnectionFailsNoOther(t *testing.T) {
	c, f := start(t)
	f.answer("tools/call", page(502))
	require.Error(t, echo(t.Context(), c))
	stuck, arrived, _ := stall(nil)
	f.answer("server/discover", stuck)

	ctx, giveUp := context.WithCancel(t.Context())
	first := background(func() error { return echo(ctx, c) })
	<-arrived
	second := background(func() error { return echo(t.Context(), c) })
	giveUp()
	require.Equal(t, context.Canceled, <-first)
	require.NoError(t, <-second)
}

func TestCloseEndsCallsAndReconnectionsInProgress(t *testing.T) {
	for _, method := range []string{"tools/call", "server/discover"} {
		c, f := start(t)
		f.answer("tools/call", page(502))
		require.Error(t, echo(t.Context(), c))
		stuck, arrived, _ := stall(nil)
		f.answer(method, stuck)
		done := background(func() error { return echo(t.Context(), c) })
		<-arrived
		require.NoError(t, c.Close())
		require.ErrorIs(t, <-done, mcpclient.ErrClosed)
	}
}

func TestASessionThatTheApplicationClosedIsReplaced(t *testing.T) {
	c, _ := start(t)
	session, err := c.Session(t.Context())
	require.NoError(t, err)
	require.NoError(t, session.Close())
	require.NoError(t, echo(t.Context(), c))
}

func TestEventsCallsAndToolCallsMayRunAtOnce(t *testing.T) {
	c, _ := start(t)
	var calls []<-chan error
	for range 20 {
		calls = append(calls, background(func() error { return echo(t.Context(), c) }), background(func() error {
			_, err := c.Events(t.Context())
			return err
		}))
	}
	for _, call := range calls {
		require.NoError(t, <-call)
	}
}
