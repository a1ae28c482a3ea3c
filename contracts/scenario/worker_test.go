package scenario

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/worker"
)

func TestAWorkerNamesEveryWrongFieldAndTouchesNoStore(t *testing.T) {
	store := memstore.New()
	_, err := worker.Open(t.Context(), worker.Config{Scope: inbox.Scope{Bot: 1, Author: 1}, Store: store, MaxRecords: -1, LookBack: -2})
	require.EqualError(t, err, "worker.Config: Scope.Author must not be the bot\nOwner is required\nDiscord is required\n"+
		"Poster is required\nMaxRecords must not be negative\nLookBack must be NoLookBack or not negative")
	empty, err := store.Empty(t.Context())
	require.NoError(t, err)
	assert.True(t, empty)
}
