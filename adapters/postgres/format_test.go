//go:build unix

package postgres

import (
	"math"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/signature"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// restore fills a new schema from scripts in testdata, and returns its URL.
func restore(t *testing.T, names ...string) string {
	url := postgrestest.URL(t)
	for _, name := range names {
		script, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		runSQL(t, url, string(script))
	}
	return url
}

func at(second int64) time.Time { return time.Unix(second, 0).UTC() }

// fullRecord has every field set, and tail at the end of its text.
func fullRecord(tail string) (r client.Record) {
	r.Key, r.ID, r.Name, r.URL, r.Cursor = "key"+tail, "id"+tail, "name"+tail, "url"+tail, "cursor"+tail
	r.Status, r.Secret, r.Arguments = client.Status("status"+tail), signature.Secret("secret"+tail), []byte("arguments"+tail)
	r.RefreshBefore, r.Lifetime, r.MaxAge, r.Refreshed, r.Moves = at(1), 2, new(time.Duration(3)), at(4), 5
	r.Truncated, r.Renewing = true, true
	r.Definition = protocol.Definition{
		Name: "event" + tail, Description: "description" + tail, Delivery: []string{"webhook"},
		InputSchema: []byte("input" + tail), PayloadSchema: []byte("payload" + tail),
	}
	return r
}

// schemaOf opens both stores, and describes all that they then have but goose's own tables.
func schemaOf(t *testing.T, url string) []string {
	openAt(t, url)
	openClientAt(t, url)
	return query[string](t, outsider(t, url), `SELECT replace(line, current_schema() || '.', '') FROM (
		SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default, generation_expression)
			FROM information_schema.columns WHERE table_schema = current_schema()
		UNION SELECT indexdef FROM pg_indexes WHERE schemaname = current_schema()
		UNION SELECT conrelid::regclass || ' ' || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = current_schema()::regnamespace
		UNION SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = current_schema()::regnamespace
	) lines (line) WHERE line NOT LIKE '%\_format%' ORDER BY 1`)
}

func TestFormat1UpgradesToTheSchemaOfANewStore(t *testing.T) {
	want := schemaOf(t, postgrestest.URL(t))
	require.NotEmpty(t, want)
	assert.Equal(t, want, schemaOf(t, restore(t, "format1.sql", "client_format1.sql")))
}

func TestClientFormat1IsReadBackWhole(t *testing.T) {
	records, err := openClientAt(t, restore(t, "client_format1.sql")).List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []client.Record{fullRecord("")}, records)
}

func TestFormat1IsReadBackWhole(t *testing.T) {
	ctx, s := t.Context(), openAt(t, restore(t, "format1.sql"))
	must := func(value any, err error) any {
		require.NoError(t, err)
		return value
	}
	floor, fifth, sixth := event.Point{Position: 4, Check: -44}, event.Point{Position: 5, Check: -55}, event.Point{Position: 6, Check: 66}

	assert.Equal(t, event.Bounds{LogID: -42, Floor: floor, Head: sixth, AgeFloor: at(1), Events: 1}, must(s.Bounds(ctx)))
	_, entries, err := s.Read(ctx, 0, 10)
	assert.Equal(t, []event.Entry{
		{Point: fifth, Event: event.Event{ID: "event", Name: "note", Time: at(2), Source: "guest", Data: []byte("{\"text\":\"\x00\"}")}, Recorded: at(3)},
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
	assert.Equal(t, map[string]bool{"w1": false}, must(s.Roll(ctx)))
	assert.Equal(t, lease.Term(8), must(s.TakeLease(ctx, "w2", time.Hour)))
}

func TestAnUpgradeWaitsForOlderWorkersIsWholeOrNothingAndKeepsEachVerdict(t *testing.T) {
	ctx, url := t.Context(), restore(t, "format1.sql")
	runSQL(t, url, `INSERT INTO earshot_replies VALUES ('released', 1, 0, 0, '', 0, false), ('waiting', 1, 0, 0, '', 0, false);
		INSERT INTO earshot_reply_parts VALUES
			('released', 0, '', '', 'pending', '', NULL, 0, false, 'the operator allowed another try'),
			('waiting', 0, '', '', 'pending', '', NULL, 0, false, '');
		UPDATE earshot_workers SET expires = 'infinity'`)
	err := errorOf(Open(ctx, url))
	require.ErrorIs(t, err, ErrOlderWorker)
	require.NotErrorIs(t, err, ErrRefused, "waiting mends it")

	// The last step needs this name.
	runSQL(t, url, `UPDATE earshot_workers SET expires = now(); CREATE TABLE earshot_ledger_parts_by_message ()`)
	require.ErrorContains(t, errorOf(Open(ctx, url)), "already exists")
	runSQL(t, url, `DROP TABLE earshot_ledger_parts_by_message; SELECT FROM earshot_replies`)

	var openers sync.WaitGroup
	for range 3 {
		openers.Go(func() {
			if s, err := Open(ctx, url); assert.NoError(t, err) {
				assert.NoError(t, s.Attend(ctx, "new", time.Hour))
				assert.NoError(t, s.Close())
			}
		})
	}
	openers.Wait()
	s := openAt(t, url)
	for id, want := range map[string]bool{"released": true, "waiting": false} {
		entry, err := s.Reply(ctx, id)
		require.NoError(t, err)
		assert.Equal(t, want, entry.Parts[0].Released, id)
	}
	pruned, err := s.PruneReplies(ctx, 9, 9)
	require.NoError(t, err)
	assert.Equal(t, 2, pruned, "the reply in doubt stays")
}
