package mcpauth_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpauth"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var firstLogin = counts{registrations: 1, logins: 1, exchanges: 1}

type fixture struct {
	*servers
	t      *testing.T
	store  *mcpauth.MemoryStore
	config mcpauth.Config
}

func setup(t *testing.T) *fixture {
	f := &fixture{servers: startServers(), t: t, store: new(mcpauth.MemoryStore)}
	t.Cleanup(f.Close)
	f.config = mcpauth.Config{ServerURL: f.url, Store: f.store, RedirectURL: "http://127.0.0.1/callback", Login: approve}
	return f
}

func (f *fixture) handler() *mcpauth.Handler {
	handler, err := mcpauth.New(f.config)
	require.NoError(f.t, err)
	return handler
}

func (f *fixture) dial(ctx context.Context, handler auth.OAuthHandler) (*mcp.ClientSession, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: f.url, OAuthHandler: handler}, nil)
	if err == nil {
		f.t.Cleanup(func() { session.Close() })
	}
	return session, err
}

// connect starts a client with a Handler of its own, as another process would.
func (f *fixture) connect() *mcp.ClientSession {
	f.t.Helper()
	session, err := f.dial(f.t.Context(), f.handler())
	require.NoError(f.t, err)
	return session
}

func (f *fixture) connectFails(want error) error {
	f.t.Helper()
	_, err := f.dial(f.t.Context(), f.handler())
	f.failed(err, want)
	return err
}

func (f *fixture) failed(err, want error) {
	f.t.Helper()
	require.ErrorIs(f.t, err, want)
	assert.NotContains(f.t, err.Error(), secretMark)
}

func (f *fixture) call(session *mcp.ClientSession) error {
	_, err := session.CallTool(f.t.Context(), &mcp.CallToolParams{Name: "hello"})
	return err
}

// callTogether makes n calls, and holds their 401s back until all have one.
func (f *fixture) callTogether(session *mcp.ClientSession, n int) []error {
	var arrived, calls sync.WaitGroup
	arrived.Add(n)
	f.set(func() {
		f.unauthorized = func() {
			arrived.Done()
			arrived.Wait()
		}
	})
	defer f.set(func() { f.unauthorized = nil })
	errs := make([]error, n)
	for i := range errs {
		calls.Go(func() { errs[i] = f.call(session) })
	}
	calls.Wait()
	return errs
}

func (f *fixture) record() mcpauth.Record {
	record, err := f.store.Get(f.t.Context(), f.url)
	require.NoError(f.t, err)
	return record
}

func (f *fixture) edit(change func(*mcpauth.Record)) {
	require.NoError(f.t, f.store.Update(f.t.Context(), f.url, func(record *mcpauth.Record) error {
		change(record)
		return nil
	}))
}

func (f *fixture) expire() {
	f.edit(func(record *mcpauth.Record) { record.Tokens.Expiry = time.Now().Add(-time.Hour) })
}

func refusal(t *testing.T, err error) mcpauth.RefusedError {
	t.Helper()
	var refused *mcpauth.RefusedError
	require.ErrorAs(t, err, &refused)
	return *refused
}

// watchedStore reports the steps of Update, and fails it if beforeSave does.
type watchedStore struct {
	mcpauth.Store
	beforeLock func()
	beforeSave func(context.Context) error
}

func (s *watchedStore) Update(ctx context.Context, serverURL string, change func(*mcpauth.Record) error) error {
	if s.beforeLock != nil {
		s.beforeLock()
	}
	return s.Store.Update(ctx, serverURL, func(record *mcpauth.Record) error {
		if err := change(record); err != nil || s.beforeSave == nil {
			return err
		}
		return s.beforeSave(ctx)
	})
}
