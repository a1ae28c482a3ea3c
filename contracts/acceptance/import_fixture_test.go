package acceptance

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
)

// oldWorker writes a database with discord-mcp's tables.
type oldWorker struct {
	w   *world
	dir string
	db  *sql.DB
}

func (w *world) oldWorker() *oldWorker {
	o := &oldWorker{w: w, dir: w.TempDir()}
	o.db = must(sql.Open("sqlite", filepath.Join(o.dir, "events.sqlite")))(w)
	w.Cleanup(func() { _ = o.db.Close() })
	o.exec(`PRAGMA journal_mode = WAL;
		CREATE TABLE subscriptions (id TEXT PRIMARY KEY, owner TEXT, author TEXT, url TEXT, secret TEXT, expires INTEGER,
			state TEXT, verified INTEGER, old_secret TEXT, rotate_until INTEGER);
		CREATE TABLE subscription_scopes (sub_id TEXT PRIMARY KEY, name TEXT, guild TEXT);
		CREATE TABLE events (id TEXT PRIMARY KEY, sub_id TEXT, body TEXT, state TEXT, attempts INTEGER, next INTEGER, status INTEGER, created_at INTEGER);
		CREATE TABLE replies (event_id TEXT PRIMARY KEY, content TEXT, state TEXT, message_id TEXT);
		PRAGMA wal_checkpoint(TRUNCATE)`)
	return o
}

func (o *oldWorker) exec(statement string, args ...any) { must(o.db.Exec(statement, args...))(o.w) }

// subscription stores one that was refreshed an hour ago, and returns its id.
func (o *oldWorker) subscription(r *receiver, state string) string {
	d := o.w.discord
	arguments := object{"author_id": d.AuthorID}
	if r.name == mentions {
		arguments = object{"guild_id": d.GuildID}
	}
	id := fmt.Sprintf("sub_%x", sha256.Sum256(must(json.Marshal([]any{"me", r.url, r.name, arguments}))(o.w)))
	o.exec(`INSERT INTO subscriptions VALUES (?, 'me', ?, ?, ?, ?, ?, 0, NULL, NULL)`, id, d.AuthorID, r.url, secretA, time.Now().Add(23*time.Hour).UnixMilli(), state)
	if r.name == mentions {
		o.exec(`INSERT INTO subscription_scopes VALUES (?, ?, ?)`, id, r.name, d.GuildID)
	}
	return id
}

// event stores a message's row for one subscription, and returns its event id.
func (o *oldWorker) event(subscription string, m discordtest.Message, state string) string {
	id, name, at := o.w.eventID(m), dms, m.Time.UTC().Format("2006-01-02T15:04:05.000Z")
	data := object{"message_id": m.ID, "channel_id": m.ChannelID, "author_id": m.AuthorID, "timestamp": at, "text": m.Text, "reply_reference": nil}
	if m.ChannelID != o.w.discord.DMChannelID {
		name, data["guild_id"], data["mentioned_bot_id"] = mentions, o.w.discord.GuildID, o.w.discord.BotID
	}
	body := must(json.Marshal(object{"eventId": id, "name": name, "timestamp": at, "data": data, "cursor": nil}))(o.w)
	o.exec(`INSERT INTO events VALUES (?, ?, ?, ?, 1, 0, ?, ?)`,
		id+subscription[:12], subscription, string(body), state, sql.NullInt64{Int64: 500, Valid: state == "failed"}, m.Time.UnixMilli())
	return id
}

func (o *oldWorker) reply(eventID, state, messageID string) {
	o.exec(`INSERT INTO replies VALUES (?, 'PRIVATE answer', ?, nullif(?, ''))`, eventID, state, messageID)
}

// crash leaves the files in the state folder as a killed worker would: every row is only in the WAL.
func (o *oldWorker) crash() {
	require.NoError(o.w, os.RemoveAll(o.w.stateDir))
	require.NoError(o.w, os.CopyFS(o.w.stateDir, os.DirFS(o.dir)))
}

// oldFileDigests describes the files of the state folder that match a pattern.
func (w *world) oldFileDigests(pattern string) map[string][sha256.Size]byte {
	all := map[string][sha256.Size]byte{}
	for _, path := range must(filepath.Glob(filepath.Join(w.stateDir, pattern)))(w) {
		all[filepath.Base(path)] = sha256.Sum256(must(os.ReadFile(path))(w))
	}
	return all
}
