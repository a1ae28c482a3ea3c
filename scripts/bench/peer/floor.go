package main

import (
	"context"
	"database/sql"

	_ "modernc.org/sqlite"
)

// openFloor does the least that is durable: one commit, then one POST. It has no index, and keeps no progress.
func openFloor(ctx context.Context, file string, post handler) (handler, error) {
	db, err := sql.Open("sqlite", file+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, `CREATE TABLE events (id TEXT, body BLOB)`); err != nil {
		return nil, err
	}
	insert, err := db.PrepareContext(ctx, `INSERT INTO events VALUES (?, ?)`)
	return func(ctx context.Context, id string, body []byte) error {
		if _, err := insert.ExecContext(ctx, id, body); err != nil {
			return err
		}
		return post(ctx, id, body)
	}, err
}
