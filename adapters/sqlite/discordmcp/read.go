// Package discordmcp reads the state folder of discord-mcp's events worker for an import, and changes
// nothing of it.
//
// This package only lets Earshot's own modules meet. It stays compatible, but you should not need it.
package discordmcp

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // the driver

	"github.com/earshot-mcp/earshot/core/takeover"
)

// Path returns where discord-mcp's database lies in a state folder.
func Path(dir string) string { return filepath.Join(dir, "events.sqlite") }

// ErrNoCopy says that the database could not be copied, so nothing is known of its contents.
var ErrNoCopy = errors.New("it cannot be copied")

func scratchOf(dir string) string { return filepath.Join(dir, "earshot-import.tmp") }

// RemoveCopy removes what a crash during Read has left, which holds secrets and would stop another Read.
func RemoveCopy(dir string) error { return os.RemoveAll(scratchOf(dir)) }

// Read returns the rows in a state folder that the caller has to itself. SQLite writes to a database's
// companions even to read it, so it is given a copy. That holds secrets, and so stays in the folder.
func Read(ctx context.Context, dir string) (takeover.Rows, error) {
	scratch := scratchOf(dir)
	if err := os.Mkdir(scratch, 0o700); err != nil {
		return takeover.Rows{}, fmt.Errorf("%w: %w", ErrNoCopy, err)
	}
	defer os.RemoveAll(scratch)
	for _, suffix := range []string{"", "-wal"} {
		if err := copyFile(Path(dir)+suffix, Path(scratch)+suffix); err != nil && (suffix == "" || !errors.Is(err, fs.ErrNotExist)) {
			return takeover.Rows{}, fmt.Errorf("%w: %w", ErrNoCopy, err)
		}
	}
	source := url.URL{Scheme: "file", OmitHost: true, Path: Path(scratch)}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return takeover.Rows{}, err
	}
	defer db.Close()
	return readRows(ctx, db)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

func readRows(ctx context.Context, db *sql.DB) (rows takeover.Rows, err error) {
	var verdict string
	if err := db.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict); err != nil {
		return rows, err
	}
	if verdict != "ok" {
		return rows, fmt.Errorf("the database is damaged: %q", verdict)
	}
	// A file that has known only DMs may lack this table.
	if _, err := db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS subscription_scopes (sub_id, name, guild)`); err != nil {
		return rows, err
	}
	rows.Subscriptions, err = readAll(ctx, db, `
		SELECT s.id, s.owner, s.url, coalesce(c.name, ''), coalesce(s.author, ''), coalesce(c.guild, ''), s.state, CAST(s.expires AS INTEGER),
			coalesce(s.secret, ''), coalesce(s.old_secret, ''), CAST(coalesce(s.rotate_until, 0) AS INTEGER)
		FROM subscriptions s LEFT JOIN subscription_scopes c ON c.sub_id = s.id ORDER BY s.expires`,
		func(s *takeover.Subscription) []any {
			return []any{&s.ID, &s.Owner, &s.URL, &s.Name, &s.Author, &s.Guild, &s.State, millis{&s.Expires}, &s.Secret, &s.OldSecret, millis{&s.OldSecretUntil}}
		})
	if err != nil {
		return rows, err
	}
	rows.Deliveries, err = readAll(ctx, db, `
		SELECT id, sub_id, body, state, CAST(coalesce(status, 0) AS INTEGER), CAST(created_at AS INTEGER) FROM events`,
		func(d *takeover.Delivery) []any {
			return []any{&d.ID, &d.Subscription, &d.Envelope, &d.State, &d.Status, millis{&d.Created}}
		})
	if err != nil {
		return rows, err
	}
	rows.Replies, err = readAll(ctx, db, `SELECT event_id, content, state, coalesce(message_id, '') FROM replies`,
		func(r *takeover.Reply) []any { return []any{&r.EventID, &r.Text, &r.State, &r.Message} })
	return rows, err
}

func readAll[T any](ctx context.Context, db *sql.DB, query string, fields func(*T) []any) (all []T, err error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// millis scans Unix milliseconds.
type millis struct{ into *time.Time }

func (m millis) Scan(value any) error {
	n, ok := value.(int64)
	if !ok {
		return errors.New("the time is missing")
	}
	*m.into = time.UnixMilli(n)
	return nil
}
