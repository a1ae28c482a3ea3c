// Package sqlite keeps Earshot's state in one SQLite file, without cgo. [Open] returns the store of a
// worker or of an events server, and [OpenClient] the store of a subscriber.
//
// This package is for users of the library.
package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"net/url"
	"os"
)

//go:embed migrations/*.sql
var storeMigrations embed.FS

var storeKind = fileKind{
	applicationID: 0x45415253, // "EARS"
	migrations:    storeMigrations,
	folder:        "migrations",
	pragmas: []string{
		"synchronous(FULL)",
		"fullfsync(ON)", // on macOS a plain fsync leaves the data in the drive's cache
		"checkpoint_fullfsync(ON)",
		"foreign_keys(ON)",
		"secure_delete(ON)",
		"temp_store(MEMORY)", // keeps copies of pages out of temporary files
	},
	readers: 4,
}

// Store implements the stores of the event, subscription, reply, inbox, backfill, document and
// transfer packages. It is safe for concurrent use, and other processes may have its file open.
type Store struct {
	db *database
}

// Open opens the store at path, creating or upgrading it as needed, and makes its files private to
// the user. It refuses other files with ErrNotAStore, ErrDamaged or ErrNewerFormat, and leaves them as they are.
// With no upgrade due it writes nothing, and waits for no writer.
func Open(ctx context.Context, path string) (*Store, error) {
	db, err := storeKind.open(ctx, path)
	if err != nil {
		return nil, err
	}
	return &Store{db: db}, nil
}

// UpgradeDue reports whether [Open] would change the format of a store that some process has open. It writes nothing.
func UpgradeDue(ctx context.Context, path string) (bool, error) {
	if _, err := os.Stat(path + "-wal"); err != nil {
		return false, nil //nolint:nilerr // an open store has that file
	}
	if err := CheckLog(path); err != nil { // even a reader deletes the log of an empty file
		return false, err
	}
	migrations, err := storeMigrations.ReadDir(storeKind.folder)
	if err != nil {
		return false, err
	}
	source := url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: url.Values{"mode": {"ro"}, "_pragma": {busyTimeout}}.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return false, err
	}
	defer db.Close()
	var due bool
	err = db.QueryRowContext(ctx, `SELECT max(version_id) BETWEEN 1 AND ? FROM goose_db_version`, len(migrations)-1).Scan(&due)
	return due, classify(err)
}

// Commits counts the write transactions since the Store was opened.
func (s *Store) Commits() int64 { return s.db.commits.Load() }

// Close waits for the calls that are running, and makes later ones fail. It may be called again.
func (s *Store) Close() error { return s.db.close() }
