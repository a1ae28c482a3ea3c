package sqlite

import (
	"context"
	"embed"
	"errors"

	"github.com/earshot-mcp/earshot/core/client"
)

//go:embed migrations/client/*.sql
var clientMigrations embed.FS

var clientKind = fileKind{
	applicationID: 0x45415243, // "EARC"
	migrations:    clientMigrations,
	folder:        "migrations/client",
	pragmas:       storeKind.pragmas,
	readers:       2,
}

const (
	recordColumns = `key, id, name, url, status, refresh_before, cursor, truncated, lifetime, max_age, refreshed, renewing, moves,
		arguments, event, description, delivery, input_schema, payload_schema, secret`
	recordValues  = `?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?`
	selectRecords = `SELECT ` + recordColumns + ` FROM records`
)

func recordFields(r *client.Record) []any {
	d := &r.Definition
	return []any{
		&r.Key, &r.ID, &r.Name, &r.URL, &r.Status, (*millis)(&r.RefreshBefore), &r.Cursor, &r.Truncated,
		&r.Lifetime, &r.MaxAge, (*millis)(&r.Refreshed), &r.Renewing, &r.Moves, (*[]byte)(&r.Arguments),
		&d.Name, &d.Description, (*words)(&d.Delivery), (*[]byte)(&d.InputSchema), (*[]byte)(&d.PayloadSchema), &r.Secret,
	}
}

// ClientStore is a subscriber's store. It is safe for concurrent use, and several processes may share
// its file. A secret that it deletes or replaces is gone from the files too.
type ClientStore struct {
	db *database
}

var _ client.Store = (*ClientStore)(nil)

// OpenClient opens the subscriber's store at path as [Open] opens the worker's. Neither takes the other's file.
func OpenClient(ctx context.Context, path string) (*ClientStore, error) {
	db, err := clientKind.open(ctx, path)
	if err != nil {
		return nil, err
	}
	return &ClientStore{db: db}, nil
}

// Close waits for the calls that are running, and makes later ones fail. It may be called again.
func (s *ClientStore) Close() error { return s.db.close() }

// Get implements client.Store.
func (s *ClientStore) Get(ctx context.Context, key string) (client.Record, error) {
	return read(ctx, s.db, func(c *conn) (client.Record, error) { return loadRecord(c, key) })
}

// GetByID implements client.Store.
func (s *ClientStore) GetByID(ctx context.Context, id string) (client.Record, error) {
	return read(ctx, s.db, func(c *conn) (client.Record, error) {
		return one(c, recordFields, client.ErrNotFound, selectRecords+` WHERE id = ? AND id <> '' ORDER BY key`, id)
	})
}

// List implements client.Store.
func (s *ClientStore) List(ctx context.Context) ([]client.Record, error) {
	return read(ctx, s.db, func(c *conn) ([]client.Record, error) { return list(c, recordFields, selectRecords+` ORDER BY key`) })
}

// Set implements client.Store.
func (s *ClientStore) Set(ctx context.Context, record client.Record) error {
	_, err := s.replace(ctx, record.Key, func(r *client.Record, _ bool) error {
		*r = record
		return nil
	})
	return err
}

// Update implements client.Store.
func (s *ClientStore) Update(ctx context.Context, key string, change func(*client.Record) error) (client.Record, error) {
	return s.replace(ctx, key, func(r *client.Record, found bool) error {
		if !found {
			return client.ErrNotFound
		}
		return change(r)
	})
}

// replace saves what change makes of the record with the key, and returns it as it is stored.
func (s *ClientStore) replace(ctx context.Context, key string, change func(r *client.Record, found bool) error) (client.Record, error) {
	var before, after client.Record
	err := s.db.write(ctx, func(c *conn) (err error) {
		if before, err = loadRecord(c, key); err != nil && !errors.Is(err, client.ErrNotFound) {
			return err
		}
		record := before
		if err := change(&record, err == nil); err != nil {
			return err
		}
		record.Key = key
		after, err = one(c, recordFields, client.ErrNotFound,
			`REPLACE INTO records (`+recordColumns+`) VALUES (`+recordValues+`) RETURNING `+recordColumns, recordFields(&record)...)
		return err
	})
	if err != nil {
		return client.Record{}, err
	}
	if before.Secret != "" && before.Secret != after.Secret {
		s.db.scrub()
	}
	return after, nil
}

// Delete implements client.Store.
func (s *ClientStore) Delete(ctx context.Context, key string) error {
	removed, err := s.db.remove(ctx, `DELETE FROM records WHERE key = ?`, key)
	if removed > 0 {
		s.db.scrub()
	}
	return err
}

func loadRecord(c *conn, key string) (client.Record, error) {
	return one(c, recordFields, client.ErrNotFound, selectRecords+` WHERE key = ?`, key)
}
