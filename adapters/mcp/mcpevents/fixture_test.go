package mcpevents_test

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/earshot-mcp/earshot/adapters/mcp/internal/wiretest"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpevents"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/core/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	secret   = "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0"
	delivery = `"delivery":{"mode":"webhook","url":"https://agent.example/private-path","secret":"` + secret + `"}`
	valid    = `"name":"message.created",` + delivery
)

var (
	draft = wiretest.Client{Revision: wiretest.Stateless}
	sep   = wiretest.Client{Revision: wiretest.Stateless, Extension: protocol.Extension}
	older = wiretest.Client{Revision: "2025-11-25"}
)

// fixture is a server whose events record what they are asked.
type fixture struct {
	server  *mcp.Server
	url     string
	log     bytes.Buffer
	catalog []protocol.Definition
	fail    func() error

	mu           sync.Mutex
	callers      []protocol.Caller
	subscribed   protocol.SubscribeParams
	unsubscribed protocol.UnsubscribeParams
}

func start(t *testing.T) *fixture {
	f := &fixture{fail: func() error { return nil }}
	logger := slog.New(slog.NewTextHandler(&f.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	f.server = mcp.NewServer(wiretest.Implementation, &mcp.ServerOptions{
		Logger:       logger,
		Capabilities: &mcp.ServerCapabilities{Extensions: map[string]any{"example/other": struct{}{}}},
	})
	require.NoError(t, mcpevents.Attach(f.server, mcpevents.Config{
		Events: f, Principal: func(context.Context) string { return "owner" }, Logger: logger,
	}))
	f.url = wiretest.Listen(t, mcphttp.Handler(f.server, mcphttp.Config{Logger: logger}))
	return f
}

func (f *fixture) record(caller protocol.Caller) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.callers = append(f.callers, caller)
	return f.fail()
}

func (f *fixture) List(_ context.Context, caller protocol.Caller) ([]protocol.Definition, error) {
	return f.catalog, f.record(caller)
}

func (f *fixture) Subscribe(_ context.Context, caller protocol.Caller, params protocol.SubscribeParams) (protocol.SubscribeResult, error) {
	f.subscribed = params
	refresh := protocol.Time{Time: time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)}
	return protocol.SubscribeResult{ID: "sub_1", RefreshBefore: refresh, Cursor: "c1"}, f.record(caller)
}

func (f *fixture) Unsubscribe(_ context.Context, caller protocol.Caller, params protocol.UnsubscribeParams) error {
	f.unsubscribed = params
	return f.record(caller)
}
