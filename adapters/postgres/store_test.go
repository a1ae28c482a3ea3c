//go:build unix

package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
	"github.com/earshot-mcp/earshot/contracts/storetest"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/transfer"
)

type withCluster struct{ *testing.M }

func (m withCluster) Run() int { return postgrestest.Main(m.M) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(withCluster{m}) }

func openAt(t testing.TB, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func openClientAt(t testing.TB, url string) *ClientStore {
	t.Helper()
	s, err := OpenClient(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

// outsider connects as another program would.
func outsider(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	c, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close(context.Background())) })
	return c
}

func runSQL(t *testing.T, url, script string) {
	t.Helper()
	_, err := outsider(t, url).Exec(t.Context(), script)
	require.NoError(t, err)
}

func query[T any](t *testing.T, c *pgx.Conn, sql string, args ...any) []T {
	t.Helper()
	rows, _ := c.Query(t.Context(), sql, args...)
	all, err := pgx.CollectRows(rows, pgx.RowTo[T])
	require.NoError(t, err)
	return all
}

func errorOf[T any](_ T, err error) error { return err }

// next returns n events that follow the head.
func next(bounds event.Bounds, n int) []event.Entry {
	entries := make([]event.Entry, n)
	for i := range entries {
		p := bounds.Head.Position + event.Position(i) + 1
		entries[i] = event.Entry{Point: event.Point{Position: p}, Event: event.Event{ID: fmt.Sprint(p), Source: fmt.Sprint(p), Time: time.UnixMilli(1)}}
	}
	return entries
}

func grow(ctx context.Context, s *Store, n int) error {
	return s.Append(ctx, []string{"1", "new"}, func(bounds event.Bounds, _ map[string]bool) []event.Entry { return next(bounds, n) })
}

func save(ctx context.Context, s *Store, sub subscription.Subscription) error {
	return s.ChangeSubscriptions(ctx, func([]subscription.Subscription) (subscription.Change, error) {
		return subscription.Change{Save: []subscription.Subscription{sub}}, nil
	})
}

func answer(ctx context.Context, s *Store, position event.Position, state reply.State) error {
	return s.UpdateReply(ctx, fmt.Sprint(position), func(e *reply.Entry) error {
		e.Position, e.Parts = position, []reply.Part{{State: state}, {State: state}, {State: state}}
		return nil
	})
}

func headOf(t *testing.T, s *Store) event.Position {
	t.Helper()
	bounds, err := s.Bounds(t.Context())
	require.NoError(t, err)
	return bounds.Head.Position
}

func stream(all []transfer.Item) transfer.Items {
	return func(yield func(transfer.Item, error) bool) {
		for _, item := range all {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// exported relies on this store's items staying valid.
func exported(t *testing.T, s *Store) (all []transfer.Item) {
	t.Helper()
	for item, err := range s.Export(t.Context()) {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

func TestStoreKeepsItsContracts(t *testing.T) {
	t.Parallel()
	storetest.All(t, func(t *testing.T) storetest.Store { return openAt(t, postgrestest.URL(t)) })
}

func TestLeaseKeepsItsContract(t *testing.T) {
	t.Parallel()
	storetest.Lease(t, func(t *testing.T) storetest.LeaseStore { return openAt(t, postgrestest.URL(t)) })
}

func TestClientStoreKeepsItsContract(t *testing.T) {
	t.Parallel()
	storetest.Client(t, func(t *testing.T) client.Store { return openClientAt(t, postgrestest.URL(t)) })
}

func TestEveryFieldSurvivesTheQueryModesThatPoolersNeed(t *testing.T) {
	for _, mode := range []string{"exec", "cache_describe", "simple_protocol"} {
		t.Run(mode, func(t *testing.T) {
			ctx, url := t.Context(), postgrestest.URL(t)+"&default_query_exec_mode="+mode
			s := openAt(t, url)
			require.NoError(t, s.Import(ctx, stream(storetest.Everything())))
			assert.ElementsMatch(t, storetest.Everything(), exported(t, s))
			assert.NoError(t, grow(ctx, s, 2))

			records, record := openClientAt(t, url), fullRecord(`\x00\\`+"\x00\xff")
			require.NoError(t, records.Set(ctx, record))
			stored, err := records.Get(ctx, record.Key)
			require.NoError(t, err)
			assert.Equal(t, record, stored)
		})
	}
}

func TestClientKeysAndIDsMayBeLongerThanAnIndexEntry(t *testing.T) {
	ctx, s, record := t.Context(), openClientAt(t, postgrestest.URL(t)), fullRecord("")
	for range 1000 {
		record.Key += rand.Text()
	}
	record.ID = record.Key
	require.NoError(t, s.Set(ctx, record))
	stored, err := s.GetByID(ctx, record.ID)
	require.NoError(t, err)
	assert.Equal(t, record, stored)
}

func TestACopyOfManyPagesIsWhole(t *testing.T) {
	ctx, from, to := t.Context(), openAt(t, postgrestest.URL(t)), openAt(t, postgrestest.URL(t))
	require.NoError(t, grow(ctx, from, 2*pageSize))
	for position := range event.Position(pageSize / 2) { // of three parts, so that one lies on two pages
		require.NoError(t, answer(ctx, from, position, reply.Sent))
	}
	counts, err := transfer.Copy(ctx, from, to, nil)
	require.NoError(t, err)
	assert.Equal(t, transfer.Counts{Entries: 2 * pageSize, Replies: pageSize / 2, All: 1 + 2*pageSize + pageSize/2}, counts)
	for position := range pageSize / 2 {
		entry, err := to.Reply(ctx, fmt.Sprint(position))
		require.NoError(t, err)
		assert.Len(t, entry.Parts, 3)
	}
}

func TestErrorsQuoteNoRow(t *testing.T) {
	url := postgrestest.URL(t)
	s := openAt(t, url)
	runSQL(t, url, `ALTER TABLE earshot_subscriptions ADD CHECK (refreshes = 0)`)
	err := save(t.Context(), s, subscription.Subscription{ID: "a", Secret: "whsec_", Refreshes: 1})
	require.ErrorContains(t, err, "check constraint")
	assert.NotErrorAs(t, err, new(*pgconn.PgError))
	assert.NotContains(t, fmt.Sprintf("%v %#v", err, err), fmt.Sprintf("%x", "whsec_"))
}

func TestCommitsAreDurableAndNeverWeakerThanTheServers(t *testing.T) {
	for given, want := range map[string]string{"off": "on", "local": "local", "remote_apply": "remote_apply"} {
		s := openAt(t, postgrestest.URL(t)+"&synchronous_commit="+given)
		var used string
		require.NoError(t, s.db.write(t.Context(), noLock, func(b *pgx.Batch) { scanRow(b, []any{&used}, `SHOW synchronous_commit`) }))
		assert.Equal(t, want, used)
	}
}

func TestAClosedStoreFailsItsCalls(t *testing.T) {
	s := openAt(t, postgrestest.URL(t))
	require.NoError(t, s.Close())
	assert.Error(t, grow(t.Context(), s, 1))
	assert.Error(t, errorOf(s.Roll(t.Context())))
}
