package sqlite

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/storetest"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

func openClientAt(t *testing.T, path string) *ClientStore {
	t.Helper()
	s, err := OpenClient(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func keyed(key string) client.Record {
	return client.Record{Subscription: client.Subscription{Key: key}}
}

func TestClientStoreKeepsTheContract(t *testing.T) {
	storetest.Client(t, func(t *testing.T) client.Store { return openClientAt(t, newPath(t)) })
}

func TestClientFormat1UpgradesAndIsReadBackWhole(t *testing.T) {
	s := openClientAt(t, restore(t, "client_format1.sql"))
	assert.Equal(t, schemaOf(t, openClientAt(t, newPath(t)).db), schemaOf(t, s.db))
	records, err := s.List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []client.Record{{
		Subscription: client.Subscription{
			Key: "a", ID: "sub", Name: "note", Arguments: []byte(`{"n":1}`), URL: "https://example.com/hook",
			Status: client.Active, RefreshBefore: time.Unix(2, 0).UTC(), Cursor: "c1", Truncated: true,
		},
		Definition: protocol.Definition{
			Name: "note", Description: "A note.", Delivery: []string{"webhook"}, InputSchema: []byte("{}"), PayloadSchema: []byte("true"),
		},
		Secret: "whsec_a", Lifetime: client.Indefinite, MaxAge: new(time.Duration(0)), Refreshed: time.Unix(1, 0).UTC(), Renewing: true, Moves: 3,
	}, {
		Subscription: client.Subscription{Key: "b", Name: "note", Status: client.Pending}, Secret: "whsec_b",
	}}, records)
}

func TestClientAndWorkerRefuseEachOthersFiles(t *testing.T) {
	_, err := OpenClient(t.Context(), restore(t, "format1.sql"))
	assert.ErrorIs(t, err, ErrNotAStore)
	_, err = Open(t.Context(), restore(t, "client_format1.sql"))
	assert.ErrorIs(t, err, ErrNotAStore)
}

func TestClientRefusesANewerFormat(t *testing.T) {
	path := restore(t, "client_format1.sql")
	runSQL(t, path, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (99, 1)`)
	_, err := OpenClient(t.Context(), path)
	assert.ErrorIs(t, err, ErrNewerFormat)
}

func TestClientFilesArePrivateAndSynced(t *testing.T) {
	path := newPath(t)
	s := openClientAt(t, path)
	require.NoError(t, s.Set(t.Context(), keyed("k")))
	for _, file := range []string{path, path + "-wal", path + "-shm"} {
		info, err := os.Stat(file)
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o600), info.Mode().Perm(), file)
	}
	var level int
	require.NoError(t, s.db.write(t.Context(), func(c *conn) error { return c.scan([]any{&level}, "PRAGMA synchronous") }))
	assert.Equal(t, 2, level, "FULL")
}

func TestEachErasedClientSecretIsGoneFromTheOpenFiles(t *testing.T) {
	ctx, path := t.Context(), newPath(t)
	s := openClientAt(t, path)
	// Enough rows, of many sizes, for SQLite to move them between pages.
	const rows = 90
	secret := func(i int) string { return fmt.Sprintf("whsec_%d.", i) }
	for i := range rows {
		r := keyed(fmt.Sprint(i))
		r.URL, r.Secret = strings.Repeat("u", i*7919%4500), signature.Secret(secret(i))
		require.NoError(t, s.Set(ctx, r))
	}
	for n := range rows {
		i := n * 7 % rows
		require.NotZero(t, copies(t, path, secret(i)))
		switch key := fmt.Sprint(i); i % 3 {
		case 0:
			require.NoError(t, s.Delete(ctx, key))
		case 1:
			require.NoError(t, s.Set(ctx, keyed(key)))
		default:
			_, err := s.Update(ctx, key, func(r *client.Record) error {
				r.Secret = "whsec_next"
				return nil
			})
			require.NoError(t, err)
		}
		require.Zero(t, copies(t, path, secret(i)))
	}
}

func TestOpenersOfOneNewFileAllSucceed(t *testing.T) {
	for range 5 {
		path := newPath(t)
		var openers sync.WaitGroup
		for range 4 {
			openers.Go(func() {
				if s, err := OpenClient(t.Context(), path); assert.NoError(t, err) {
					assert.NoError(t, s.Set(t.Context(), keyed("k")))
					assert.NoError(t, s.Close())
				}
			})
		}
		openers.Wait()
	}
}

func TestTwoProcessesLoseNoUpdate(t *testing.T) {
	const pathVariable, updates = "EARSHOT_TEST_SHARED_FILE", 50
	if path := os.Getenv(pathVariable); path != "" { // one of the two
		s := openClientAt(t, path)
		for range updates {
			_, err := s.Update(t.Context(), "k", client.Patch{Cursor: new("c")}.Apply)
			require.NoError(t, err)
		}
		return
	}
	path := newPath(t)
	s := openClientAt(t, path)
	require.NoError(t, s.Set(t.Context(), keyed("k")))
	t.Setenv(pathVariable, path)
	var processes sync.WaitGroup
	for range 2 {
		processes.Go(func() {
			output, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$").CombinedOutput()
			assert.NoError(t, err, string(output))
		})
	}
	processes.Wait()
	record, err := s.Get(t.Context(), "k")
	require.NoError(t, err)
	assert.EqualValues(t, 2*updates, record.Moves)
}
