package journal

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/core/runner"
)

// format is kept as the file's user_version. The first release set none, so its files have format 0.
const format = 1

// AUTOINCREMENT keeps a position from being used again after the user has deleted the last rows.
const createTables = `
CREATE TABLE listen_events (
	position  INTEGER PRIMARY KEY AUTOINCREMENT,
	name      TEXT NOT NULL,
	event_id  TEXT NOT NULL,
	envelope  TEXT NOT NULL,
	to_print  INTEGER NOT NULL,
	to_answer INTEGER NOT NULL,
	work      TEXT NOT NULL DEFAULT '{}', -- a runner.Work
	UNIQUE (name, event_id)
);
CREATE INDEX listen_to_print ON listen_events (position) WHERE to_print;
CREATE INDEX listen_to_answer ON listen_events (position) WHERE to_answer;
CREATE TABLE listen_feeds (
	name      TEXT PRIMARY KEY,
	arguments TEXT NOT NULL,
	cursor    TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE listen_conversations (
	channel TEXT PRIMARY KEY,
	state   TEXT NOT NULL -- a runner.Conversation
) WITHOUT ROWID;
CREATE TABLE listen_start (
	one   INTEGER PRIMARY KEY CHECK (one = 1),
	since INTEGER NOT NULL -- in Unix milliseconds
);
PRAGMA user_version = 1;`

// Format 0 made its tables one by one, so a kill may have left some out.
const setFormat0Aside = `
CREATE TABLE IF NOT EXISTS listen_feed (name, arguments, cursor);
DROP INDEX IF EXISTS listen_to_print;
DROP INDEX IF EXISTS listen_to_answer;
ALTER TABLE listen_events RENAME TO listen_events_0;`

const copyFormat0 = `
INSERT INTO listen_events (position, name, event_id, envelope, to_print, to_answer)
	SELECT position, name, event_id, envelope, to_print, to_answer FROM listen_events_0;
INSERT INTO listen_feeds SELECT name, arguments, cursor FROM listen_feed;
DROP TABLE listen_events_0;
DROP TABLE listen_feed;`

const oldestMessage = `
SELECT CAST(round(1000 * min(coalesce(
	unixepoch(envelope ->> '$.data.timestamp', 'subsec'), unixepoch(envelope ->> '$.timestamp', 'subsec')
))) AS INTEGER) FROM listen_events WHERE json_valid(envelope)`

// upgrade runs inside one transaction, so a kill leaves the file as it was.
func upgrade(c *connection, config Config) (since time.Time, err error) {
	found, _, err := first(list(c, column[int], `PRAGMA user_version`))
	switch {
	case err != nil:
		return since, err
	case found > format:
		return since, fmt.Errorf("%w: its events have format %d, and this version reads up to format %d",
			sqlite.ErrNewerFormat, found, format)
	case found < format:
		if err := create(c, config); err != nil {
			return since, err
		}
	}
	ms, known, err := first(list(c, column[int64], `SELECT since FROM listen_start`))
	if err == nil && !known {
		err = errors.New("the time of its first start has been deleted; restore the file, or use another")
	}
	return time.UnixMilli(ms), err
}

func create(c *connection, config Config) error {
	_, used, err := first(list(c, column[string], `SELECT name FROM sqlite_schema WHERE name = 'listen_events'`))
	if err != nil {
		return err
	}
	since := config.Start
	if used {
		since, err = migrate(c, cmp.Or(config.Modified, config.Start))
	} else {
		err = c.script(createTables)
	}
	if err != nil {
		return err
	}
	return c.exec(`INSERT INTO listen_start VALUES (1, ?)`, since.UnixMilli())
}

// migrate takes over the tables of format 0, and returns the best guess at their first start.
func migrate(c *connection, modified time.Time) (since time.Time, err error) {
	unsent, err := list(c, scanUnsent, `SELECT position, reply FROM listen_events WHERE to_answer AND reply <> ''`)
	if err != nil {
		return since, err
	}
	if err := c.script(setFormat0Aside + createTables + copyFormat0); err != nil {
		return since, err
	}
	for _, mark := range unsent {
		if err := c.mark(mark); err != nil {
			return since, err
		}
	}
	oldest, _, err := first(list(c, column[sql.NullInt64], oldestMessage))
	if !oldest.Valid {
		return modified, err
	}
	return time.UnixMilli(oldest.Int64), nil
}

func scanUnsent(rows *sql.Rows) (runner.Mark, error) {
	mark := runner.Mark{Work: runner.Work{Reply: new(runner.Reply)}}
	err := rows.Scan(&mark.Position, &mark.Work.Reply.Text)
	return mark, err
}

func (c *connection) script(statements string) error {
	_, err := c.conn.ExecContext(context.Background(), statements)
	return err
}
