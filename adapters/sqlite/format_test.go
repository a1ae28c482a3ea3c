package sqlite

import (
	"database/sql"
	"math"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// restore makes a file from a script in testdata, and returns its path.
func restore(t *testing.T, name string) string {
	script, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	path := newPath(t)
	runSQL(t, path, string(script))
	return path
}

func openFormat1(t *testing.T) *Store { return openAt(t, restore(t, "format1.sql")) }

func schemaOf(t *testing.T, db *database) []string {
	statements, err := read(t.Context(), db, func(c *conn) ([]string, error) {
		return list(c, func(text *string) []any { return []any{text} },
			`SELECT sql FROM sqlite_schema WHERE sql NOT NULL AND name <> 'goose_db_version' ORDER BY name`)
	})
	require.NoError(t, err)
	return statements
}

func TestFormat1UpgradesToTheSchemaOfANewStore(t *testing.T) {
	assert.Equal(t, schemaOf(t, openAt(t, newPath(t)).db), schemaOf(t, openFormat1(t).db))
}

func TestFormat1IsReadBackWhole(t *testing.T) {
	ctx, s := t.Context(), openFormat1(t)
	at := func(second int64) time.Time { return time.Unix(second, 0).UTC() }
	must := func(value any, err error) any {
		require.NoError(t, err)
		return value
	}
	floor, fifth, sixth := event.Point{Position: 4, Check: -44}, event.Point{Position: 5, Check: -55}, event.Point{Position: 6, Check: 66}

	assert.Equal(t, event.Bounds{LogID: -42, Floor: floor, Head: sixth, AgeFloor: at(1), Events: 1}, must(s.Bounds(ctx)))
	_, entries, err := s.Read(ctx, 0, 10)
	assert.Equal(t, []event.Entry{
		{Point: fifth, Event: event.Event{ID: "event", Name: "note", Time: at(2), Source: "guest", Data: []byte(`{"text":"👍"}`)}, Recorded: at(3)},
		{Point: sixth, Event: event.Event{Name: "note", Time: at(4)}, Recorded: at(5)},
	}, must(entries, err))
	assert.Equal(t, inbox.Usage{InSpan: 1, Held: 1, All: 1}, must(s.Usage(ctx, "guest", at(1), at(2))))
	assert.Equal(t, inbox.Identity{Bot: math.MaxUint64, Owner: "owner"}, must(s.Claim(ctx, inbox.Identity{})))
	assert.Equal(t, []subscription.Subscription{{
		ID: "sub", Owner: "owner", Grant: "grant", Name: "note", Arguments: []byte(`{}`), URL: "https://example.com/hook",
		State: subscription.Terminating, Cause: "revoked", Dialect: protocol.SEP, Began: at(6), Expires: at(7), Refreshes: 8,
		Secret: "whsec_new", OldSecret: "whsec_old", OldSecretUntil: at(8), Salt: "salt", Start: 1, Reported: 2,
		Earlier: subscription.Stretch{After: 9, Through: 10},
		Progress: subscription.Progress{
			Done: sixth, Lost: fifth, Told: 3, Refused: 4, LastDelivery: at(9), LastError: protocol.Timeout, FailedSince: at(10),
		},
	}}, must(s.Subscriptions(ctx)))
	assert.Equal(t, []subscription.GiveUp{
		{Subscription: "sub", Position: 5, EventID: "event", Reason: protocol.HTTP5xx, Status: 503, Time: at(11)},
	}, must(s.GiveUps(ctx, 0, 10)))
	assert.Equal(t, []backfill.Mark{{Conversation: 21, Last: 22, Confirmed: at(12)}}, must(s.Marks(ctx, "dm")))
	assert.Equal(t, []reply.Entry{{
		Question: reply.Question{EventID: "event", Position: 5, Channel: 31, Message: 32}, Text: "one two", Created: at(13),
		Parts: []reply.Part{
			{Text: "one", Nonce: "n0", State: reply.Sent, Worker: "w0", Message: 33, Reconciled: true},
			{Text: "two", Nonce: "n1", State: reply.Uncertain, Worker: "w1", Deadline: at(14), Reason: "no answer"},
		},
	}}, must(s.UnsettledReplies(ctx)))
	assert.Equal(t, []byte("content"), must(s.Document(ctx, "name")))
}

const releasedInFormat1 = `INSERT INTO replies VALUES ('released', 1, '0', '0', '', 0, 0), ('waiting', 1, '0', '0', '', 0, 0);
	INSERT INTO reply_parts VALUES
		('released', 0, '', '', 'pending', '', NULL, '0', 0, 'the operator allowed another try'),
		('waiting', 0, '', '', 'pending', '', NULL, '0', 0, '');`

func TestAnUpgradeThatStopsHalfWayChangesNothingAndTheNextKeepsEachVerdict(t *testing.T) {
	ctx, path := t.Context(), restore(t, "format1.sql")
	// The last step drops the table to which this row points.
	runSQL(t, path, releasedInFormat1+`CREATE TABLE obstacle (id TEXT REFERENCES replies); INSERT INTO obstacle VALUES ('event')`)
	_, err := Open(ctx, path)
	require.ErrorContains(t, err, "FOREIGN KEY")
	runSQL(t, path, `DROP TABLE obstacle`)

	s := openAt(t, path)
	for id, want := range map[string]bool{"released": true, "waiting": false} {
		entry, err := s.Reply(ctx, id)
		require.NoError(t, err)
		assert.Equal(t, want, entry.Parts[0].Released, id)
	}
	pruned, err := s.PruneReplies(ctx, 9, 9)
	require.NoError(t, err)
	assert.Equal(t, 2, pruned, "the reply in doubt stays")
}

func TestAnUpgradeIsDueUntilOneOfSeveralOpenersHasMadeIt(t *testing.T) {
	ctx, path := t.Context(), restore(t, "format1.sql")
	older, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer older.Close()
	_, err = older.ExecContext(ctx, `PRAGMA journal_mode = WAL; SELECT * FROM replies`)
	require.NoError(t, err)
	due, err := UpgradeDue(ctx, path)
	require.NoError(t, err)
	assert.True(t, due)

	var openers sync.WaitGroup
	for range 4 {
		openers.Go(func() {
			if s, err := Open(ctx, path); assert.NoError(t, err) {
				assert.NoError(t, s.Close())
			}
		})
	}
	openers.Wait()
	due, err = UpgradeDue(ctx, path)
	require.NoError(t, err)
	assert.False(t, due)
	_, err = older.ExecContext(ctx, `DELETE FROM replies WHERE event_id = 'event'`)
	assert.ErrorContains(t, err, "no such table", "a worker of format 1 cannot touch the ledger")
}
