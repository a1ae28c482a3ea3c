package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/earshot-mcp/earshot/contracts/storetest"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/seal"
	"github.com/earshot-mcp/earshot/core/signature"
	"github.com/earshot-mcp/earshot/core/subscription"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "earshot.sqlite") }

func openAt(t testing.TB, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// runSQL changes a file as another program would.
func runSQL(t *testing.T, path, script string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(script)
	require.NoError(t, err)
}

// filesBeside returns the contents of the files in the folder of path, by name.
func filesBeside(t *testing.T, path string) map[string]string {
	t.Helper()
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	contents := map[string]string{}
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(path), file.Name()))
		require.NoError(t, err)
		contents[file.Name()] = string(content)
	}
	return contents
}

// grow appends n events with new ids.
func grow(ctx context.Context, s *Store, n int) error {
	now, ids := time.Now(), make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint(now.UnixNano(), "-", i)
	}
	data := []byte(`{"text":"` + strings.Repeat("x", 300) + `"}`)
	return s.Append(ctx, ids, func(bounds event.Bounds, _ map[string]bool) []event.Entry {
		entries := make([]event.Entry, n)
		for i, id := range ids {
			entries[i].Position = bounds.Head.Position + event.Position(i) + 1
			entries[i].Event, entries[i].Recorded = event.Event{ID: id, Name: "note", Time: now, Data: data}, now
		}
		return entries
	})
}

func change(t *testing.T, s *Store, c subscription.Change) {
	t.Helper()
	require.NoError(t, s.ChangeSubscriptions(t.Context(), func([]subscription.Subscription) (subscription.Change, error) { return c, nil }))
}

func TestCallsThatChangeNothingWriteNothing(t *testing.T) {
	ctx, path := t.Context(), newPath(t)
	s := openAt(t, path)
	answer := func(e *reply.Entry) error { e.Parts = []reply.Part{{State: reply.Sent}}; return nil }
	require.NoError(t, s.UpdateReply(ctx, "a", answer))
	_, err := s.Claim(ctx, inbox.Identity{Bot: 1})
	require.NoError(t, err)
	before := len(filesBeside(t, path)["earshot.sqlite-wal"])

	require.NoError(t, grow(ctx, s, 0))
	change(t, s, subscription.Change{})
	require.NoError(t, s.UpdateReply(ctx, "a", answer))
	require.Error(t, s.UpdateReply(ctx, "a", func(*reply.Entry) error { return assert.AnError }))
	require.NoError(t, s.Prune(ctx, event.Point{}, time.Time{}))
	_, err = s.Claim(ctx, inbox.Identity{Bot: 2})
	require.NoError(t, err)

	assert.Len(t, filesBeside(t, path)["earshot.sqlite-wal"], before)
}

// copies counts text in the files beside path.
func copies(t *testing.T, path, text string) (n int) {
	for _, content := range filesBeside(t, path) {
		n += strings.Count(content, text)
	}
	return n
}

func TestAnErasedSecretIsGoneFromTheOpenFiles(t *testing.T) {
	path := newPath(t)
	s := openAt(t, path)
	// Enough rows, in a scattered order, for SQLite to move them between pages.
	var all []subscription.Subscription
	var ids []string
	for i := range 200 {
		ids = append(ids, fmt.Sprint(i*7919%1000))
		all = append(all, subscription.Subscription{
			ID: ids[i], URL: strings.Repeat("u", i), Secret: signature.Secret("whsec_new" + ids[i]), OldSecret: signature.Secret("whsec_old" + ids[i]),
		})
	}
	change(t, s, subscription.Change{Save: all})
	require.NotZero(t, copies(t, path, "whsec_old"))

	for i := range all {
		all[i].OldSecret = ""
	}
	change(t, s, subscription.Change{Save: all})
	assert.Zero(t, copies(t, path, "whsec_old"))
	require.NotZero(t, copies(t, path, "whsec_new"))

	change(t, s, subscription.Change{Delete: ids})
	assert.Zero(t, copies(t, path, "whsec_new"))
}

func TestSealingAnExistingStoreLeavesNoPlainSecretInItsFiles(t *testing.T) {
	path := newPath(t)
	s := openAt(t, path)
	for i := range 150 { // each is saved several times, at other sizes
		id := fmt.Sprint(i * 7919 % 50)
		change(t, s, subscription.Change{Save: []subscription.Subscription{
			{ID: id, URL: strings.Repeat("u", 10*i), Secret: signature.Secret("whsec_new" + id), OldSecret: signature.Secret("whsec_old" + id)},
		}})
	}
	want, err := s.Subscriptions(t.Context())
	require.NoError(t, err)
	require.NotZero(t, copies(t, path, "whsec_"))

	sealed, err := seal.Open(t.Context(), s, "key", rand.Reader)
	require.NoError(t, err)
	assert.Zero(t, copies(t, path, "whsec_"))
	all, err := sealed.Subscriptions(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, all)
}

func TestAWriteInProgressBlocksNoReaderAndNoCancellation(t *testing.T) {
	path := newPath(t)
	s, other := openAt(t, path), openAt(t, path)
	require.NoError(t, s.Append(t.Context(), nil, func(event.Bounds, map[string]bool) []event.Entry {
		_, err := s.Bounds(t.Context())
		assert.NoError(t, err)
		for _, waiter := range []*Store{s, other} {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			assert.ErrorIs(t, grow(ctx, waiter, 1), context.DeadlineExceeded)
			cancel()
		}
		return nil
	}))
	assert.NoError(t, grow(t.Context(), other, 1))
	assert.NoError(t, grow(t.Context(), s, 1))
}

func TestCancellingAtAnyMomentLeavesNoTransactionOpen(t *testing.T) {
	s := openAt(t, newPath(t))
	for range 200 {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		if err := grow(ctx, s, 0); err != nil {
			require.ErrorIs(t, err, context.Canceled)
		}
		require.NoError(t, grow(t.Context(), s, 0))
	}
}

func TestAClosedStoreRefusesCalls(t *testing.T) {
	s := openAt(t, newPath(t))
	require.NoError(t, s.Close())
	_, err := s.Bounds(t.Context())
	assert.ErrorIs(t, err, errClosed)
	assert.ErrorIs(t, grow(t.Context(), s, 1), errClosed)
}

func TestStoreKeepsTheContractsWithoutScanningAGrowingTable(t *testing.T) {
	s := openAt(t, newPath(t))
	queries := map[string]bool{}
	storetest.All(t, func(t *testing.T) storetest.Store {
		used := openAt(t, newPath(t))
		if strings.Contains(strings.ToLower(t.Name()), "transfer") { // which has to read everything
			return used
		}
		t.Cleanup(func() {
			for _, p := range []pool{used.db.writer, used.db.readers} {
				for range cap(p) {
					c := <-p
					for query := range c.statements {
						queries[query] = true
					}
					p <- c
				}
			}
		})
		return used
	})
	require.NotEmpty(t, queries)
	for query := range queries {
		steps, err := read(t.Context(), s.db, func(c *conn) ([]string, error) {
			detail := func(step *string) []any { return []any{new(int), new(int), new(int), step} }
			return list(c, detail, "EXPLAIN QUERY PLAN "+query, make([]any, strings.Count(query, "?"))...)
		})
		require.NoError(t, err, query)
		for _, step := range steps {
			assert.NotRegexp(t, `^SCAN (entries|sources|give_ups|marks|ledger(_parts)?$)|TEMP B-TREE`, step, query)
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, n := range []int{1, 256} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			s := openAt(b, newPath(b))
			for b.Loop() {
				require.NoError(b, grow(b.Context(), s, n))
			}
		})
	}
}

func BenchmarkRead(b *testing.B) {
	s := openAt(b, newPath(b))
	require.NoError(b, grow(b.Context(), s, 10_000))
	for _, n := range []int{1, 128} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				_, _, err := s.Read(b.Context(), 5000, n)
				require.NoError(b, err)
			}
		})
	}
}
