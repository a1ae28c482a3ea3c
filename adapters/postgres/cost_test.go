//go:build unix

package postgres

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/tool"
)

func TestAReadIsOneRoundTripAndAWriteTwo(t *testing.T) {
	n := &network{}
	ctx, s := lease.WithTerm(t.Context(), 1), openOver(t, n)
	require.NoError(t, errorOf(s.TakeLease(t.Context(), "worker", time.Hour)))
	for name, c := range map[string]struct {
		trips int64
		call  func() error
	}{
		"Append":              {2, func() error { return grow(ctx, s, 10) }},
		"ChangeSubscriptions": {2, func() error { return save(ctx, s, subscription.Subscription{}) }},
		"Prune":               {1, func() error { return s.Prune(ctx, event.Point{}, at(1)) }},
		"Read":                {1, func() error { _, _, err := s.Read(ctx, 0, 10); return err }},
	} {
		require.NoError(t, c.call(), "prepares the statements")
		n.writes.Store(0)
		require.NoError(t, c.call())
		assert.Equal(t, c.trips, n.writes.Load(), name)
	}
}

// The server settles on its plans while the tables are nearly empty, and never learns that they have grown.
func TestNoCostGrowsWithTheStore(t *testing.T) {
	const size = 5000
	ctx, url := t.Context(), postgrestest.URL(t)
	s := openAt(t, url+"&pool_max_conns=1")
	var floor event.Point
	ask := func(quota reply.Quota) error {
		return s.UpdateEntry(ctx, reply.Ref{EventID: "asked", Key: "k"}, quota, func(e *reply.Entry) error {
			e.Kind, e.Ask.Token, e.Due, e.Parts = tool.Ask, "token", at(1), []reply.Part{{Message: size + 1}}
			return nil
		})
	}
	calls := map[string]func() error{
		"Append":              func() error { return grow(ctx, s, 2) },
		"Bounds":              func() error { return errorOf(s.Bounds(ctx)) },
		"Read":                func() error { _, _, err := s.Read(ctx, 0, 2); return err },
		"Find":                func() error { return errorOf(s.Find(ctx, "100")) },
		"Prune":               func() error { floor.Position++; return s.Prune(ctx, floor, at(1)) },
		"Usage":               func() error { return errorOf(s.Usage(ctx, "100", at(0), at(1))) },
		"Empty":               func() error { return errorOf(s.Empty(ctx)) },
		"GiveUps":             func() error { return errorOf(s.GiveUps(ctx, 0, 2)) },
		"PruneGiveUps":        func() error { return errorOf(s.PruneGiveUps(ctx, size, 2)) },
		"UpdateReply":         func() error { return answer(ctx, s, floor.Position, reply.Uncertain) },
		"UnsettledReplies":    func() error { return errorOf(s.UnsettledReplies(ctx)) },
		"PruneReplies":        func() error { return errorOf(s.PruneReplies(ctx, size, 2)) },
		"UnsettledEntries":    func() error { return errorOf(s.UnsettledEntries(ctx)) },
		"EntriesOf":           func() error { return errorOf(s.EntriesOf(ctx, "asked")) },
		"EntryOfMessage":      func() error { return errorOf(s.EntryOfMessage(ctx, size+1)) },
		"EntryOfToken":        func() error { return errorOf(s.EntryOfToken(ctx, "token")) },
		"DueEntries":          func() error { return errorOf(s.DueEntries(ctx, 2)) },
		"PruneUnprompted":     func() error { return errorOf(s.PruneUnprompted(ctx, at(1), 2)) },
		"a quota of an event": func() error { return ask(reply.Quota{Max: 9, Kind: tool.Ask}) },
		"a quota of an hour":  func() error { return ask(reply.Quota{Max: 9, Kind: tool.Ask, Since: at(1)}) },
	}
	require.NoError(t, ask(reply.Quota{}))
	require.NoError(t, grow(ctx, s, 100))
	runSQL(t, url, `ANALYZE earshot_entries, earshot_sources, earshot_give_ups, earshot_ledger, earshot_ledger_parts`)
	for _, call := range calls {
		for range 10 {
			require.NoError(t, call())
		}
	}
	require.NoError(t, grow(ctx, s, size))
	_, err := s.db.pool.Exec(ctx, `WITH numbers AS (SELECT n, int8send(n) AS id FROM generate_series(1, $1::bigint) n),
		give_ups AS (INSERT INTO earshot_give_ups SELECT n, '', '', '', 0, 0 FROM numbers),
		replies AS (INSERT INTO earshot_ledger SELECT id, n, 0, 0, '', 0, false FROM numbers),
		unprompted AS (INSERT INTO earshot_ledger SELECT '', 0, 0, 0, '', n, false, id, 'notify' FROM numbers),
		asks AS (INSERT INTO earshot_ledger SELECT id, n, 0, 0, '', 0, false, 'k', 'ask', NULL, NULL, id, 0, '', 0, n, true FROM numbers)
		INSERT INTO earshot_ledger_parts SELECT id, 0, '', '', '', '', 0, n, false, '' FROM numbers`, size)
	require.NoError(t, err)

	rowsRead := func() (rows int) {
		_, err := s.db.pool.Exec(ctx, `SELECT pg_stat_force_next_flush()`)
		require.NoError(t, err)
		require.NoError(t, s.db.pool.QueryRow(ctx,
			`SELECT sum(pg_stat_get_tuples_returned(oid))::bigint FROM pg_class WHERE relnamespace = current_schema()::regnamespace`).Scan(&rows))
		return rows
	}
	for name, call := range calls {
		before := rowsRead()
		require.NoError(t, call())
		read := rowsRead() - before
		assert.Positive(t, read, name)
		assert.Less(t, read, size/10, name)
	}
}
