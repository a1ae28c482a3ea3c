//go:build unix

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite" // the driver

	"github.com/earshot-mcp/earshot/core/client"
)

const journalSchema = `
CREATE TABLE IF NOT EXISTS listen_events (
	position  INTEGER PRIMARY KEY,
	name      TEXT NOT NULL,
	event_id  TEXT NOT NULL,
	envelope  TEXT NOT NULL,
	to_print  INTEGER NOT NULL,
	to_answer INTEGER NOT NULL,
	reply     TEXT NOT NULL DEFAULT '',
	UNIQUE (name, event_id)
);
CREATE INDEX IF NOT EXISTS listen_to_print ON listen_events (position) WHERE to_print;
CREATE INDEX IF NOT EXISTS listen_to_answer ON listen_events (position) WHERE to_answer;
CREATE TABLE IF NOT EXISTS listen_feed (
	one       INTEGER PRIMARY KEY CHECK (one = 1),
	name      TEXT NOT NULL,
	arguments TEXT NOT NULL,
	cursor    TEXT NOT NULL
);`

const addEvent = `INSERT INTO listen_events (name, event_id, envelope, to_print, to_answer) VALUES (?, ?, ?, TRUE, ?) ON CONFLICT DO NOTHING`

// duty is the column that says whether something remains to be done for an event.
type duty string

const (
	toPrint  duty = "to_print"
	toAnswer duty = "to_answer"
)

// journal stands between the source of events and what is done with them. It has tables of its own
// in the file that holds the subscription.
type journal struct {
	db     *sql.DB
	answer bool // whether new events are to be answered
	grown  map[duty]chan struct{}
}

type entry struct {
	position int64
	name, id string
	envelope []byte
	reply    string // once the command has made it
}

// place is what a feed follows, and how far it has got.
type place struct{ name, arguments, cursor string }

// openJournal needs a file that sqlite.OpenClient has prepared.
func openJournal(ctx context.Context, path string, answer bool) (*journal, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	source := url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw&_pragma=busy_timeout(30000)&_pragma=synchronous(FULL)" +
		"&_pragma=fullfsync(ON)&_pragma=checkpoint_fullfsync(ON)"}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(ctx, journalSchema); err != nil {
		return nil, errors.Join(fmt.Errorf("prepare %s: %w", path, err), db.Close())
	}
	return &journal{db: db, answer: answer, grown: map[duty]chan struct{}{toPrint: make(chan struct{}, 1), toAnswer: make(chan struct{}, 1)}}, nil
}

// add stores an event for good. A repeat changes nothing.
func (j *journal) add(ctx context.Context, e client.Event) error {
	_, err := j.db.ExecContext(context.WithoutCancel(ctx), addEvent, e.Name, e.ID, string(e.Raw), j.answer)
	j.wake()
	return err
}

// advance stores the place of a feed in one commit with the update's event, if it has one.
func (j *journal) advance(p place, update client.Update) error {
	tx, err := j.db.Begin()
	if err != nil {
		return err
	}
	_, err = tx.Exec(`REPLACE INTO listen_feed VALUES (1, ?, ?, ?)`, p.name, p.arguments, p.cursor)
	if e := update.Event; err == nil && update.Kind == client.Received {
		defer j.wake()
		_, err = tx.Exec(addEvent, e.Name, e.ID, string(e.Raw), j.answer)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func (j *journal) place() (p place, found bool, err error) {
	err = j.db.QueryRow(`SELECT name, arguments, cursor FROM listen_feed`).Scan(&p.name, &p.arguments, &p.cursor)
	if errors.Is(err, sql.ErrNoRows) {
		return p, false, nil
	}
	return p, err == nil, err
}

func (j *journal) forgetPlace() error {
	_, err := j.db.Exec(`DELETE FROM listen_feed`)
	return err
}

func (j *journal) wake() {
	for _, grown := range j.grown {
		select {
		case grown <- struct{}{}:
		default:
		}
	}
}

// follow hands over the entries with a duty, oldest first, each until it is marked as done. When ctx
// has ended it still hands over those that are waiting.
func (j *journal) follow(ctx context.Context, d duty, do func(context.Context, entry) error) error {
	for over := false; ; {
		var e entry
		err := j.db.QueryRow(`SELECT position, name, event_id, envelope, reply FROM listen_events WHERE `+string(d)+` ORDER BY position LIMIT 1`).
			Scan(&e.position, &e.name, &e.id, &e.envelope, &e.reply)
		switch {
		case err == nil:
			if err := do(ctx, e); err != nil {
				return err
			}
		case !errors.Is(err, sql.ErrNoRows):
			return fmt.Errorf("read the stored events: %w", err)
		case over:
			return ctx.Err()
		default:
			select {
			case <-j.grown[d]:
			case <-ctx.Done():
				over = true
			}
		}
	}
}

// markPrinted calls write, and records that it did. A kill between the two repeats a line, so the
// record is made ready first, and only its commit follows the write. If the reader is slow, the
// timeout gives the file's lock back, and the record is made afterwards.
func (j *journal) markPrinted(e entry, write func() error) error {
	const mark = `UPDATE listen_events SET to_print = FALSE WHERE position = ?`
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	tx, err := j.db.BeginTx(ctx, nil)
	if err == nil {
		_, err = tx.Exec(mark, e.position)
	}
	if err := write(); err != nil {
		return err
	}
	if err != nil || tx.Commit() != nil {
		cancel()
		_, err = j.db.Exec(mark, e.position)
	}
	return err
}

func (j *journal) saveReply(e entry) error {
	_, err := j.db.Exec(`UPDATE listen_events SET reply = ? WHERE position = ?`, e.reply, e.position)
	return err
}

func (j *journal) markAnswered(e entry) error {
	_, err := j.db.Exec(`UPDATE listen_events SET to_answer = FALSE WHERE position = ?`, e.position)
	return err
}
