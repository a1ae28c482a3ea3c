package scenario

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/transfer"
)

func TestACopyThroughAStoreWithoutKeysKeepsAVerdictAndRefusesAPost(t *testing.T) {
	type unkeyed struct{ transfer.Store }
	ctx, source, between, target := t.Context(), memstore.New(), memstore.New(), memstore.New()
	doubt := func(e *reply.Entry) error {
		e.Parts = []reply.Part{{State: reply.Uncertain}}
		return nil
	}
	require.NoError(t, source.UpdateReply(ctx, "a", doubt))
	verdict, err := reply.Release(ctx, source, "a")
	require.NoError(t, err)
	_, err = transfer.Copy(ctx, source, unkeyed{between}, nil)
	require.NoError(t, err)
	_, err = transfer.Copy(ctx, unkeyed{between}, target, nil)
	require.NoError(t, err)
	copied, err := target.Reply(ctx, "a")
	require.NoError(t, err)
	assert.Equal(t, verdict.Entry, copied)

	require.NoError(t, source.UpdateEntry(ctx, reply.Ref{EventID: "a", Key: "post"}, reply.Quota{}, doubt))
	refusing := unkeyed{memstore.New()}
	_, err = transfer.Copy(ctx, source, refusing, nil)
	require.ErrorIs(t, err, transfer.ErrNotKeyed)
	empty, err := refusing.Empty(ctx)
	require.NoError(t, err)
	assert.True(t, empty)
}
