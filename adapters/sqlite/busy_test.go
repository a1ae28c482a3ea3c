package sqlite_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/core/event"
)

func TestAnAppendKeepsItsDeadlineWhileAnotherProcessHoldsTheLock(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "log.sqlite")
	store, err := sqlite.Open(ctx, path)
	require.NoError(t, err)
	defer store.Close()
	log, err := event.Open(ctx, event.Config{Store: store})
	require.NoError(t, err)
	other, err := sql.Open("sqlite", "file:"+path+"?_txlock=immediate")
	require.NoError(t, err)
	defer other.Close()
	hanging, err := other.BeginTx(ctx, nil)
	require.NoError(t, err)

	note := event.Event{ID: "a", Name: "note", Data: []byte("{}")}
	short, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	began := time.Now()
	require.ErrorIs(t, log.Append(short, note), context.DeadlineExceeded)
	require.Less(t, time.Since(began), 2*time.Second)

	time.AfterFunc(200*time.Millisecond, func() { _ = hanging.Rollback() })
	require.NoError(t, log.Append(ctx, note), "a caller with time waits for the lock")
}
