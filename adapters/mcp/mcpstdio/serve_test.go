package mcpstdio_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpstdio"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	ping = `{"jsonrpc":"2.0","id":9,"method":"ping"}`
	pong = `{"jsonrpc":"2.0","id":9,"result":{}}`
	mib  = 1 << 20
)

var (
	client   = wiretest.Client{Revision: wiretest.Stateless}
	callWait = client.Frame(1, "tools/call", `"name":"wait"`) + "\n"
)

// newServer has one tool, which waits for release or for its cancellation.
func newServer(release <-chan struct{}) *mcp.Server {
	server := mcp.NewServer(wiretest.Implementation, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "wait"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		select {
		case <-release:
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "released"}}}, nil, nil
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	})
	return server
}

func start(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer) <-chan error {
	done := make(chan error, 1)
	go func() { done <- mcpstdio.Serve(ctx, server, in, out) }()
	return done
}

func answers(t *testing.T, input string) (all []wiretest.Answer) {
	var out bytes.Buffer
	require.NoError(t, mcpstdio.Serve(t.Context(), newServer(nil), strings.NewReader(input), &out))
	for line := range strings.Lines(out.String()) {
		all = append(all, wiretest.Parse(t, line))
	}
	return all
}

func TestEOFWaitsForTheAnswersThatAreOwed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		release := make(chan struct{})
		done := start(t.Context(), newServer(release), strings.NewReader(callWait+callWait), &out)
		synctest.Wait()
		assert.Empty(t, done)
		assert.Contains(t, out.String(), "not yet answered", "the second request has the first one's id")
		close(release)
		require.NoError(t, <-done)
		assert.Equal(t, 1, strings.Count(out.String(), "released"))
	})
}

func TestEveryPipedRequestIsAnswered(t *testing.T) {
	older := wiretest.Client{Revision: "2025-06-18"}
	input := older.Initialize() + "\r\n\n" + `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	for id := 1; id < 200; id++ {
		input += "\n" + older.Frame(id, "tools/list", "")
	}
	ids := map[string]bool{}
	for _, answer := range answers(t, input) {
		assert.Nil(t, answer.Error)
		ids[string(answer.ID)] = true
	}
	assert.Len(t, ids, 200)
}

func TestEOFDoesNotWaitForAListenOrACancelledRequest(t *testing.T) {
	input := client.Frame(2, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`) + "\n" +
		callWait + `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	assert.NoError(t, mcpstdio.Serve(t.Context(), newServer(nil), strings.NewReader(input), io.Discard))
}

func TestABadLineGetsAnErrorAndServingGoesOn(t *testing.T) {
	for name, c := range map[string]struct {
		line, id string
		code     int64
	}{
		"not JSON":       {`{"secret":whsec_abc`, "null", -32700},
		"two messages":   {ping + ping, "null", -32700},
		"no version":     {`{"id":"a","method":"ping"}`, `"a"`, -32600},
		"bad method":     {`{"jsonrpc":"2.0","id":4,"method":["whsec_abc"]}`, "4", -32600},
		"bad id":         {`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "null", -32600},
		"a batch":        {"[" + ping + "]", "null", -32600},
		"a byte too big": {ping + strings.Repeat(" ", mib+1-len(ping)), "null", -32600},
		"far too big":    {strings.Repeat("x", 3*mib), "null", -32600},
	} {
		got := answers(t, c.line+"\n"+ping+"\n")
		require.Len(t, got, 2, name)
		require.NotNil(t, got[0].Error, name)
		assert.Equal(t, c.code, got[0].Error.Code, name)
		assert.Equal(t, c.id, string(got[0].ID), name)
		assert.NotContains(t, got[0].Raw, "whsec_", name)
		assert.JSONEq(t, pong, got[1].Raw, name)
	}
}

func TestALineMayHaveOneMiB(t *testing.T) {
	got := answers(t, ping+strings.Repeat(" ", mib-len(ping))+"\n")
	require.Len(t, got, 1)
	assert.JSONEq(t, pong, got[0].Raw)
}

func TestTheContextEndsServingThoughBothStreamsBlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, _ := io.Pipe()
		_, unread := io.Pipe()
		defer silent.Close()
		defer unread.Close()
		ctx, cancel := context.WithCancel(t.Context())
		done := start(ctx, newServer(nil), io.MultiReader(strings.NewReader(callWait+ping+"\n"), silent), unread)
		synctest.Wait()
		assert.Empty(t, done)
		cancel()
		assert.NoError(t, <-done)
	})
}

func TestABrokenStreamIsReported(t *testing.T) {
	broken := errors.New("broken")
	assert.ErrorIs(t, mcpstdio.Serve(t.Context(), newServer(nil), iotest.ErrReader(broken), io.Discard), broken)

	for _, line := range []string{ping, "not JSON"} {
		reader, out := io.Pipe()
		reader.CloseWithError(broken)
		assert.ErrorIs(t, mcpstdio.Serve(t.Context(), newServer(nil), strings.NewReader(line), out), broken)
	}
}

func TestTheSDKsOwnClientConnectsOverPipes(t *testing.T) {
	in, requests := io.Pipe()
	responses, out := io.Pipe()
	done := start(t.Context(), newServer(nil), in, out)
	session, err := mcp.NewClient(wiretest.Implementation, nil).Connect(t.Context(), &mcp.IOTransport{Reader: responses, Writer: requests}, nil)
	require.NoError(t, err)
	list, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Len(t, list.Tools, 1)
	require.NoError(t, session.Close())
	assert.NoError(t, <-done)
}
