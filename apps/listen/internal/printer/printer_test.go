package printer

import (
	"context"
	"io"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/apps/listen/internal/journal"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/runner"
)

func TestAReaderThatStopsHoldsUpNeitherTheJournalNorTheEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "listen.sqlite")
	store, err := sqlite.OpenClient(t.Context(), path)
	require.NoError(t, err)
	defer store.Close()
	events, err := journal.Open(journal.Config{Path: path, Answer: true})
	require.NoError(t, err)
	defer events.Close()
	require.NoError(t, events.Add(client.Event{ID: "a", Raw: []byte(`{}`)}))
	reader, out := io.Pipe()
	defer reader.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error)
	go func() { ended <- Run(ctx, events, out) }()
	_, err = reader.Read(make([]byte, 1)) // the write has begun, and is now stuck
	require.NoError(t, err)

	require.NoError(t, events.Add(client.Event{ID: "b", Raw: []byte(`{}`)}))
	require.NoError(t, events.Commit(runner.Change{Marks: []runner.Mark{{Position: 1, Closed: true}}}))
	cancel()
	assert.ErrorIs(t, <-ended, context.Canceled)
	line, _, err := events.NextLine()
	require.NoError(t, err)
	assert.EqualValues(t, 1, line.Position, "the next start prints it")
}
