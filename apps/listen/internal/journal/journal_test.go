package journal

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/runner"
)

var start, modified = time.UnixMilli(1_900_000_000_000), time.UnixMilli(1_800_000_000_000)

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return value
	}
}

func newFile(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "listen.sqlite")
	require.NoError(t, must(sqlite.OpenClient(t.Context(), path))(t).Close())
	return path
}

func open(t testing.TB, path string) *Journal {
	j := must(Open(Config{Path: path, Answer: true, Start: start, Modified: modified}))(t)
	t.Cleanup(func() { _ = j.Close() })
	return j
}

// asUser opens the file as somebody with an SQL shell would.
func asUser(t *testing.T, path string) *sql.DB {
	db := must(sql.Open("sqlite", path))(t)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func event(id string) client.Event {
	return client.Event{ID: id, Name: "message.created", Cursor: id, Raw: fmt.Appendf(nil, `{"data":{"text":%q}}`, id)}
}

func releasedFiles(t *testing.T, test func(t *testing.T, path string)) {
	originals := must(filepath.Glob("../../../../contracts/acceptance/testdata/released/*/[pw]*.sqlite"))(t)
	require.Len(t, originals, 4)
	for _, original := range originals {
		t.Run(filepath.Base(filepath.Dir(original))+"/"+filepath.Base(original), func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), filepath.Base(original))
			require.NoError(t, os.WriteFile(path, must(os.ReadFile(original))(t), 0o600))
			test(t, path)
		})
	}
}

func dump(t *testing.T, db *sql.DB, row, table string) (rows string) {
	require.NoError(t, db.QueryRow(`SELECT json_group_array(json_array(`+row+`)) FROM `+table).Scan(&rows))
	return rows
}

func TestAReleasedFileOpensWhole(t *testing.T) {
	releasedFiles(t, func(t *testing.T, path string) {
		const unsent, row = "an \"answer\"\x00 <b>\n👍", "position, name, event_id, envelope, to_print, to_answer"
		db := asUser(t, path)
		must(db.Exec(`UPDATE listen_events SET reply = 'was sent' WHERE position = 1`))(t)
		must(db.Exec(`UPDATE listen_events SET to_answer = TRUE, reply = ? WHERE position = 2`, unsent))(t)
		must(db.Exec(`UPDATE listen_events SET to_answer = TRUE, to_print = TRUE WHERE position = 3`))(t)
		events, feeds := dump(t, db, row, "listen_events"), dump(t, db, "name, arguments, cursor", "listen_feed")
		hooks := dump(t, db, "key, id, url, cursor", "records")
		var oldest string
		require.NoError(t, db.QueryRow(`SELECT envelope ->> '$.data.timestamp' FROM listen_events`).Scan(&oldest))

		require.NoError(t, open(t, path).Close())
		j := open(t, path)
		assert.Equal(t, events, dump(t, db, row, "listen_events"))
		assert.Equal(t, feeds, dump(t, db, "name, arguments, cursor", "listen_feeds"))
		assert.Equal(t, hooks, dump(t, db, "key, id, url, cursor", "records"))
		assert.Equal(t, filepath.Base(path) == "push.sqlite", len(must(j.Places())(t)) == 1)
		assert.Equal(t, must(time.Parse(time.RFC3339, oldest))(t), j.Since().UTC())

		pending := must(j.Pending(0, 10))(t)
		require.Len(t, pending, 2)
		assert.Equal(t, runner.Work{Reply: &runner.Reply{Text: unsent}}, pending[0].Work)
		assert.Zero(t, pending[1].Work)
		assert.Contains(t, string(pending[1].Data), `"text":"refused"`)
		line, _, err := j.NextLine()
		require.NoError(t, err)
		assert.EqualValues(t, 3, line.Position)

		must(db.Exec(`DELETE FROM listen_events`))(t)
		require.NoError(t, j.Add(event("new")))
		assert.EqualValues(t, 4, must(j.Pending(0, 10))(t)[0].Position)
	})
}

func TestAReleasedFileWithoutEventsBeganWhenItWasLastChanged(t *testing.T) {
	releasedFiles(t, func(t *testing.T, path string) {
		must(asUser(t, path).Exec(`DELETE FROM listen_events`))(t)
		assert.Equal(t, modified, open(t, path).Since())
	})
}

func TestOnlyTheFirstStartCounts(t *testing.T) {
	path := newFile(t)
	require.NoError(t, open(t, path).Close())
	later := must(Open(Config{Path: path, Start: start.Add(time.Hour)}))(t)
	defer later.Close()
	assert.Equal(t, start, later.Since())

	require.NoError(t, later.Add(event("only printed")))
	assert.Empty(t, must(later.Pending(0, 10))(t))
}

func TestANewerFormatIsRefused(t *testing.T) {
	path := newFile(t)
	require.NoError(t, open(t, path).Close())
	must(asUser(t, path).Exec(fmt.Sprint(`PRAGMA user_version = `, format+1)))(t)
	_, err := Open(Config{Path: path})
	assert.ErrorIs(t, err, sqlite.ErrNewerFormat)
}

func TestACommitIsKeptWholeOrNotAtAll(t *testing.T) {
	path := newFile(t)
	j := open(t, path)
	for _, id := range []string{"a", "b", "a", "c", "d"} {
		require.NoError(t, j.Advance(Place{"message.created", "{}", id}, client.Update{Kind: client.Received, Event: event(id)}))
	}
	assert.Len(t, j.Grown(), 1)
	items := must(j.Pending(0, 10))(t)
	require.Len(t, items, 4, "a repeat is dropped")
	work := runner.Work{Messages: []int64{items[0].Position}, Reply: &runner.Reply{Text: "yes"}}
	conversation := runner.Conversation{Session: runner.Session{ID: "s", Turn: 2}}
	require.NoError(t, j.Commit(runner.Change{Channel: 1<<63 + 1, Conversation: &conversation, Marks: []runner.Mark{
		{Position: items[0].Position, Work: work, Closed: true}, {Position: items[1].Position, Work: work}, {Position: 99},
	}}))
	must(asUser(t, path).Exec(`CREATE TRIGGER full BEFORE INSERT ON listen_conversations BEGIN SELECT RAISE(FAIL, 'full'); END`))(t)
	require.Error(t, j.Commit(runner.Change{
		Channel: 2, Conversation: &conversation, Marks: []runner.Mark{{Position: items[2].Position, Closed: true}},
	}))
	require.NoError(t, j.Close())

	j = open(t, path)
	items[0].Work, items[1].Work = work, work
	assert.Equal(t, items[1:3], must(j.Pending(0, 2))(t))
	assert.Equal(t, items[3:], must(j.Pending(items[2].Position, 2))(t))
	closed, found, err := j.Item(items[0].Position)
	require.NoError(t, err)
	assert.True(t, found)
	assert.Equal(t, items[0], closed)
	assert.Equal(t, conversation, must(j.Conversation(1<<63+1))(t))
	assert.Zero(t, must(j.Conversation(2))(t))
	assert.Equal(t, []Place{{"message.created", "{}", "d"}}, must(j.Places())(t))
}
