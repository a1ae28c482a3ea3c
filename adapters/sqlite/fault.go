package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/earshot-mcp/earshot/core/report"
)

// headerSize is the length of the header with which every SQLite file begins.
const headerSize = 100

// classify marks the errors that tell what is wrong with the file or its disk.
func classify(err error) error {
	if err == nil {
		return nil
	}
	var code int
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		code = cause.Code()
	}
	switch primary := code & 0xff; {
	case errors.Is(err, ErrDamaged):
		return report.Classed(report.Damaged, err)
	case primary == sqlite3.SQLITE_CORRUPT, primary == sqlite3.SQLITE_NOTADB:
		return report.Classed(report.Damaged, ErrDamaged)
	// SQLite reports a quota and a file-size limit as a write that failed.
	case primary == sqlite3.SQLITE_FULL, code == sqlite3.SQLITE_IOERR_WRITE, code == sqlite3.SQLITE_IOERR_SHMSIZE,
		code == sqlite3.SQLITE_IOERR_SHMOPEN, code == sqlite3.SQLITE_IOERR_TRUNCATE,
		errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return report.Classed(report.NoRoom, err)
	case primary == sqlite3.SQLITE_READONLY:
		return report.Classed(report.ReadOnly, err)
	}
	return err
}

// CheckLog returns ErrDamaged if the file at path is missing or empty while its write-ahead log holds
// data. SQLite would delete that log and start afresh. Opening a store makes this check.
func CheckLog(path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// The log is looked at first: whoever is making the file writes its header before there is a log.
	if log, err := os.Stat(path + "-wal"); err != nil || log.Size() == 0 {
		return nil //nolint:nilerr // a folder that cannot be read is explained when the file is opened
	}
	if file, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && file.Size() < headerSize {
		return fmt.Errorf("%w: it is empty or missing, but %s-wal holds data, and must be moved away too", ErrDamaged, path)
	}
	return nil
}

// Verify implements report.Verifier. It reads every page of the file, and returns ErrDamaged for a bad one.
func (s *Store) Verify(ctx context.Context) error {
	return s.db.readers.with(ctx, func(c *conn) error {
		for _, search := range []string{
			`PRAGMA quick_check(1)`,
			// SQLite does not judge what a page of a long value holds.
			`SELECT coalesce((SELECT 'entry ' || position || ' holds zeroes' FROM entries WHERE instr(data, x'00')), 'ok')`,
		} {
			var verdict string
			if err := c.raw.QueryRowContext(ctx, search).Scan(&verdict); err != nil {
				return err
			}
			if verdict != "ok" {
				return fmt.Errorf("%w (%s)", ErrDamaged, strings.Join(strings.Fields(verdict), " "))
			}
		}
		return nil
	})
}
