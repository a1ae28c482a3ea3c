package postgres

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	gooselock "github.com/pressly/goose/v3/lock"
)

// The errors of opening that waiting cannot mend.
var (
	// ErrRefused stands for a bad URL, password or certificate, and a missing database, schema or privilege.
	ErrRefused     = errors.New("the database cannot be used")
	ErrNewerFormat = errors.New("a newer version of Earshot wrote the database")
)

// ErrOlderWorker says that the tables are due for an upgrade, which has to wait.
var ErrOlderWorker = errors.New("a worker of an earlier version is using the database, which is upgraded once all of those have stopped")

const olderWorkerCode = "55006" // the SQLSTATE that a migration raises for it

const (
	migrationTimeout = time.Minute
	migrationRetry   = 100 * time.Millisecond
	migrationLease   = 10 * time.Second // for which a migrator that died keeps the others out
)

// refusals are the classes of SQLSTATE for a bad setting, a failed login, no such database, no such
// schema, and a missing privilege or a name in use.
var refusals = []string{"22", "28", "3D", "3F", "42"}

// format describes one set of tables. Its version is the number of its last migration.
type format struct {
	migrations   fs.FS
	folder       string // of the migrations
	versionTable string
}

// open brings the tables to the latest version, and returns how to reach them and their schema.
func (f format) open(ctx context.Context, url string) (*pgxpool.Config, string, error) {
	config, err := parse(url)
	if err != nil {
		return nil, "", fmt.Errorf("%w: %w", ErrRefused, err)
	}
	ctx, cancel := context.WithTimeout(ctx, migrationTimeout)
	defer cancel()
	db := stdlib.OpenDB(*config.ConnConfig)
	defer db.Close()
	schema, err := f.schema(ctx, db)
	if err == nil {
		err = f.migrate(ctx, db)
	}
	if isRefusal(err) {
		err = fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if err != nil {
		return nil, "", fmt.Errorf("open %s: %w%s", Describe(url), classify(codeOf(err), err), advice(err))
	}
	return config, schema, nil
}

func isRefusal(err error) bool {
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok {
		return len(cause.Code) > 2 && slices.Contains(refusals, cause.Code[:2])
	}
	return errors.As(err, new(*tls.CertificateVerificationError))
}

// schema returns the schema in which the tables are, or can be made.
func (f format) schema(ctx context.Context, db *sql.DB) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	var schema string
	var usable bool
	err := db.QueryRowContext(ctx, `SELECT nspname, has_schema_privilege(oid, 'CREATE') OR to_regclass($1) IS NOT NULL
		FROM pg_namespace WHERE nspname = current_schema()`, f.versionTable).Scan(&schema, &usable)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return "", fmt.Errorf("%w: no schema of the search_path exists and is open to this user; create it, or grant USAGE on it", ErrRefused)
	case err == nil && !usable:
		return "", fmt.Errorf("%w: this user may not create tables in the schema %q; grant CREATE on it", ErrRefused, schema)
	}
	return schema, err
}

func (f format) migrate(ctx context.Context, db *sql.DB) error {
	migrations, err := fs.Sub(f.migrations, f.folder)
	if err != nil {
		return err
	}
	// The lock is a row, since a pooler would lose one that belongs to a session.
	locker, err := gooselock.NewPostgresTableLocker(
		gooselock.WithTableName(f.versionTable+"_lock"),
		gooselock.WithTableLockTimeout(migrationRetry, uint64(migrationTimeout/migrationRetry)),
		gooselock.WithTableUnlockTimeout(migrationRetry, 1),
		gooselock.WithTableLeaseDuration(migrationLease),
		gooselock.WithTableHeartbeatInterval(migrationLease/5),
	)
	if err != nil {
		return err
	}
	migrator, err := goose.NewProvider(goose.DialectPostgres, db, migrations,
		goose.WithTableName(f.versionTable), goose.WithLocker(boundedLocker{locker}), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	version, latest, err := migrator.GetVersions(ctx)
	if err != nil || version == latest {
		return err
	}
	if version > latest {
		return fmt.Errorf("%w: it has format %d, and this version reads up to format %d", ErrNewerFormat, version, latest)
	}
	if _, err = migrator.Up(ctx); codeOf(err) == olderWorkerCode {
		return ErrOlderWorker
	}
	return err
}

// boundedLocker gives up waiting for an unlock, which goose runs without a deadline.
type boundedLocker struct{ gooselock.Locker }

func (l boundedLocker) Unlock(ctx context.Context, db *sql.DB) error {
	done := make(chan error, 1)
	go func() { done <- l.Locker.Unlock(ctx, db) }()
	select {
	case err := <-done:
		return err
	case <-time.After(operationTimeout):
		return errNoAnswer
	}
}
