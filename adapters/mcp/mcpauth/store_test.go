package mcpauth_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpauth"
)

func TestAFailedSaveReachesTheCallerAndChangesNothing(t *testing.T) {
	f := setup(t)
	full := errors.New("disk full")
	f.config.Store = &watchedStore{Store: f.store, beforeSave: func(context.Context) error { return full }}

	assert.ErrorIs(t, f.connectFails(mcpauth.ErrStore), full)
	assert.Zero(t, f.record())
}

func TestARecordKeptAsJSONRefreshesAfterARestart(t *testing.T) {
	f := setup(t)
	f.meta.TokenEndpointAuthMethodsSupported = []string{"client_secret_basic"}
	f.connect()
	saved, err := json.Marshal(f.record())
	require.NoError(t, err)

	f.store = new(mcpauth.MemoryStore)
	f.config.Store = f.store
	f.edit(func(record *mcpauth.Record) { require.NoError(t, json.Unmarshal(saved, record)) })
	f.expire()
	f.connect()
	assert.Equal(t, counts{registrations: 1, logins: 1, exchanges: 1, refreshes: 1}, f.seen())
}

func TestMemoryStoreLocksOnlyTheRecordBeingUpdated(t *testing.T) {
	var store mcpauth.MemoryStore
	keep := func(*mcpauth.Record) error { return nil }
	ended, cancel := context.WithCancel(t.Context())
	cancel()

	require.NoError(t, store.Update(t.Context(), "a", func(*mcpauth.Record) error {
		assert.ErrorIs(t, store.Update(ended, "a", keep), context.Canceled)
		return store.Update(t.Context(), "b", keep)
	}))
}
