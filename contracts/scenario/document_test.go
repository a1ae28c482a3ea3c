package scenario

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/document"
)

func TestADocumentStartsAtZeroAndKeepsOnlyChangesThatSucceed(t *testing.T) {
	ctx, store := t.Context(), memstore.New()
	for _, outcome := range []error{nil, assert.AnError, nil} {
		assert.Equal(t, outcome, document.Update(ctx, store, "count", func(n *int) error { *n++; return outcome }))
	}
	for name, want := range map[string]int{"count": 2, "missing": 0} {
		n, err := document.Read[int](ctx, store, name)
		require.NoError(t, err)
		assert.Equal(t, want, n)
	}
}

func TestADamagedDocumentIsNamedButNotQuotedOrOverwritten(t *testing.T) {
	ctx, store := t.Context(), memstore.New()
	require.NoError(t, store.UpdateDocument(ctx, "count", func([]byte) ([]byte, error) { return []byte("private"), nil }))
	assert.EqualError(t, document.Update(ctx, store, "count", func(*int) error { return nil }), "the store's count is damaged")
	_, err := document.Read[int](ctx, store, "count")
	assert.EqualError(t, err, "the store's count is damaged")
}
