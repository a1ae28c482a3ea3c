package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/earshot-mcp/earshot/core/clock"
)

// The reasons for which a file is refused.
var (
	ErrNotAStore   = errors.New("the file is not an Earshot store")
	ErrDamaged     = errors.New("the file is damaged; move it away and restore a backup")
	ErrNewerFormat = errors.New("a newer version of Earshot wrote the file")
)

const (
	privateMode  = 0o600
	busyTimeout  = "busy_timeout(5000)" // milliseconds to wait for another process's lock
	longestPause = 500 * time.Millisecond
)

// fileKind describes one kind of database file. A file's format is the number of its last migration.
type fileKind struct {
	applicationID int32
	migrations    fs.FS
	folder        string   // of the migrations
	pragmas       []string // for every connection; none may write to the file
	readers       int      // at least 1
}

func (k fileKind) open(ctx context.Context, path string) (_ *database, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("open %s: %w", path, classify(err))
		}
	}()
	if err := CheckLog(path); err != nil {
		return nil, err
	}
	file, err := ensureFile(path)
	if err != nil {
		return nil, err
	}
	query := url.Values{"mode": {"rw"}, "_pragma": append([]string{busyTimeout}, k.pragmas...)}
	source := url.URL{Scheme: "file", OmitHost: true, Path: file, RawQuery: query.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	if err := k.prepareBesideOthers(ctx, db, file); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return connect(ctx, db, k.readers)
}

// ensureFile creates the file if it is missing, and returns its real, absolute path. It never opens
// one that exists, because closing it would drop the locks that this process holds on it.
func ensureFile(path string) (string, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateMode)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// prepareBesideOthers bears with another process that creates or upgrades the file at the same moment.
// The loser finds a table made already, or meets a lock for which SQLite will not wait.
func (k fileKind) prepareBesideOthers(ctx context.Context, db *sql.DB, file string) error {
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		err := k.prepare(ctx, db, file)
		if !errors.As(err, new(*sqlite.Error)) || pause > longestPause {
			return err
		}
		if err := clock.Sleep(ctx, clock.System{}, pause); err != nil {
			return err
		}
	}
}

// prepare brings the file to the latest format. It writes nothing until it knows the file as its own.
func (k fileKind) prepare(ctx context.Context, db *sql.DB, file string) error {
	migrations, err := fs.Sub(k.migrations, k.folder)
	if err != nil {
		return err
	}
	migrator, err := goose.NewProvider(goose.DialectSQLite3, db, migrations, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if err := k.claim(ctx, db); err != nil {
		return err
	}
	// The migrator takes a table of versions that it cannot read for one that is missing.
	_, err = db.ExecContext(ctx, "SELECT count(*) FROM "+goose.DefaultTablename)
	if errors.Is(classify(err), ErrDamaged) {
		return err
	}
	format, latest, err := migrator.GetVersions(ctx)
	if err != nil {
		return err
	}
	if format > latest {
		return fmt.Errorf("%w: it has format %d, and this version reads up to format %d", ErrNewerFormat, format, latest)
	}
	// SQLite gives the two companions the file's mode when it makes them, but they may exist already.
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Chmod(file+suffix, privateMode); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	// This takes no lock if the file is in that mode already.
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil || format == latest {
		return err
	}
	if _, err = migrator.Up(ctx); err == nil && format > 0 {
		// The write-ahead log has grown as large as what was rewritten. If a reader prevents this, a later scrub does it.
		_, _ = db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	}
	return err
}

// claim accepts a file of this kind, and makes an empty one so. The id is written before any table,
// so that a file whose creation was cut short is still recognised.
func (k fileKind) claim(ctx context.Context, db *sql.DB) error {
	var id int32
	var used bool
	err := db.QueryRowContext(ctx, `SELECT application_id, EXISTS (SELECT 1 FROM sqlite_schema) FROM pragma_application_id`).Scan(&id, &used)
	if cause, ok := errors.AsType[*sqlite.Error](err); ok && cause.Code() == sqlite3.SQLITE_NOTADB {
		return fmt.Errorf("%w: it is not an SQLite database", ErrNotAStore)
	}
	if err != nil || id == k.applicationID {
		return err
	}
	if id != 0 || used {
		return fmt.Errorf("%w: its application id is %#x, not %#x", ErrNotAStore, uint32(id), k.applicationID)
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf("PRAGMA application_id = %d", k.applicationID))
	return err
}
