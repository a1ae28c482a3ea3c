// Package postgres keeps Earshot's state in a PostgreSQL database, which several workers may share. Its
// tables lie in the first schema of the search_path, and their names begin with "earshot_".
//
// This package is for users of the library.
package postgres

import (
	"context"
	"crypto/rand"
	"embed"
	"time"

	"github.com/jackc/pgx/v5"
)

//go:embed migrations/*.sql
var storeMigrations embed.FS

var storeFormat = format{migrations: storeMigrations, folder: "migrations", versionTable: "earshot_format"}

// leaseConnections are one for the lease and one for the roll.
const leaseConnections = 2

// Store implements the stores of the event, subscription, reply, inbox, backfill, document, transfer
// and lease packages. It is safe for concurrent use.
type Store struct {
	db     *database
	leases *database // has connections of its own, so that a renewal never waits for one

	listener  *pgx.ConnConfig
	channel   string // of the notifications about this schema
	origin    string // marks the notifications that this Store sends
	pollEvery time.Duration
}

// Open connects to the database at a postgres:// URL, and creates or upgrades the store as needed.
// Several workers may do so at once. An error other than ErrRefused and ErrNewerFormat may pass with time.
func Open(ctx context.Context, url string) (*Store, error) {
	config, schema, err := storeFormat.open(ctx, url)
	if err != nil {
		return nil, err
	}
	db, err := connect(config, schema)
	if err != nil {
		return nil, err
	}
	config.MaxConns, config.MinConns, config.MinIdleConns = leaseConnections, 0, 0
	leases, err := connect(config, schema)
	if err != nil {
		db.pool.Close()
		return nil, err
	}
	return &Store{
		db: db, leases: leases,
		listener: config.ConnConfig, channel: channelOf(schema), origin: rand.Text(), pollEvery: pollEvery,
	}, nil
}

// Commits counts the write transactions since the Store was opened.
func (s *Store) Commits() int64 { return s.db.commits.Load() + s.leases.commits.Load() }

// Close waits for the calls that are running, and makes later ones fail. It may be called again.
// Watch ends with its context.
func (s *Store) Close() error {
	s.db.pool.Close()
	s.leases.pool.Close()
	return nil
}
