package postgres

import (
	"context"
	"embed"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/client"
)

//go:embed migrations/client/*.sql
var clientMigrations embed.FS

var clientFormat = format{migrations: clientMigrations, folder: "migrations/client", versionTable: "earshot_client_format"}

const (
	recordColumns = `key, id, name, url, status, refresh_before, cursor, truncated, lifetime, max_age, refreshed, renewing, moves,
		arguments, event, description, delivery, input_schema, payload_schema, secret`
	selectRecords = `SELECT ` + recordColumns + ` FROM earshot_client_records`
	withKey       = ` WHERE digest = sha256($1)`
)

var saveRecord = upsert("earshot_client_records", "digest", recordColumns)

func recordFields(r *client.Record) []any {
	d := &r.Definition
	return []any{
		(*text)(&r.Key), (*text)(&r.ID), (*text)(&r.Name), (*text)(&r.URL), (*text)(&r.Status), (*millis)(&r.RefreshBefore),
		(*text)(&r.Cursor), &r.Truncated, (*int64)(&r.Lifetime), optionalDuration{&r.MaxAge}, (*millis)(&r.Refreshed),
		&r.Renewing, &r.Moves, (*blob)(&r.Arguments), (*text)(&d.Name), (*text)(&d.Description), (*words)(&d.Delivery),
		(*blob)(&d.InputSchema), (*blob)(&d.PayloadSchema), (*text)(&r.Secret),
	}
}

// ClientStore is a subscriber's store. It is safe for concurrent use, and several processes may share it.
type ClientStore struct {
	db *database
}

var _ client.Store = (*ClientStore)(nil)

// OpenClient opens the subscriber's store as [Open] opens the worker's. The two may share a schema.
func OpenClient(ctx context.Context, url string) (*ClientStore, error) {
	config, schema, err := clientFormat.open(ctx, url)
	if err != nil {
		return nil, err
	}
	db, err := connect(config, schema)
	if err != nil {
		return nil, err
	}
	return &ClientStore{db: db}, nil
}

// Close waits for the calls that are running, and makes later ones fail. It may be called again.
func (s *ClientStore) Close() error {
	s.db.pool.Close()
	return nil
}

// Get implements client.Store.
func (s *ClientStore) Get(ctx context.Context, key string) (client.Record, error) {
	return one(ctx, s.db, recordFields, client.ErrNotFound, selectRecords+withKey, text(key))
}

// GetByID implements client.Store.
func (s *ClientStore) GetByID(ctx context.Context, id string) (client.Record, error) {
	return one(ctx, s.db, recordFields, client.ErrNotFound, selectRecords+` WHERE id = $1 AND id <> '' ORDER BY key LIMIT 1`, text(id))
}

// List implements client.Store.
func (s *ClientStore) List(ctx context.Context) ([]client.Record, error) {
	return list(ctx, s.db, recordFields, selectRecords+` ORDER BY key`)
}

// Set implements client.Store.
func (s *ClientStore) Set(ctx context.Context, record client.Record) error {
	return s.db.write(ctx, lockOf("record", record.Key), func(b *pgx.Batch) { b.Queue(saveRecord, recordFields(&record)...) })
}

// Update implements client.Store.
func (s *ClientStore) Update(ctx context.Context, key string, change func(*client.Record) error) (client.Record, error) {
	var found []client.Record
	var saved client.Record
	err := s.db.update(ctx, lockOf("record", key), func(b *pgx.Batch) {
		scanAll(b, &found, recordFields, selectRecords+withKey, text(key))
	}, func(b *pgx.Batch) error {
		if len(found) == 0 {
			return client.ErrNotFound
		}
		record := &found[0]
		if err := change(record); err != nil {
			return err
		}
		record.Key = key
		scanRow(b, recordFields(&saved), saveRecord+` RETURNING `+recordColumns, recordFields(record)...)
		return nil
	})
	if err != nil {
		return client.Record{}, err
	}
	return saved, nil
}

// Delete implements client.Store.
func (s *ClientStore) Delete(ctx context.Context, key string) error {
	return s.db.write(ctx, lockOf("record", key), func(b *pgx.Batch) { b.Queue(`DELETE FROM earshot_client_records`+withKey, text(key)) })
}
