package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/earshot-mcp/earshot/core/report"
)

const readOnlyCode = "25006"

// conditions are what some SQLSTATEs say of the database.
var conditions = map[string]report.Condition{
	readOnlyCode: report.ReadOnly,
	"42501":      report.ReadOnly, // a missing privilege
	"53100":      report.NoRoom,
	"XX001":      report.Damaged,
	"XX002":      report.Damaged,
}

// codeOf returns the SQLSTATE of an error, or nothing if the server did not send it.
func codeOf(err error) string {
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok {
		return cause.Code
	}
	return ""
}

// classify marks err with the condition that a SQLSTATE shows, if it shows one.
func classify(code string, err error) error {
	if condition, ok := conditions[code]; ok {
		return report.Classed(condition, err)
	}
	return err
}

// Verify implements report.Verifier. It finds a database that takes no writes from this user, and reads no table.
func (s *Store) Verify(ctx context.Context) error {
	ctx, cancel := s.db.bound(ctx)
	defer cancel()
	var readOnly, denied bool
	c, err := s.db.start(ctx, func(b *pgx.Batch) {
		scanRow(b, []any{&readOnly, &denied}, `SELECT current_setting('transaction_read_only') = 'on', EXISTS (
			SELECT FROM pg_tables, unnest(ARRAY['INSERT', 'UPDATE', 'DELETE']) AS privilege
			WHERE schemaname = current_schema() AND tablename = ANY ('{earshot_entries,earshot_subscriptions,earshot_documents}')
			AND NOT has_table_privilege(format('%I.%I', schemaname, tablename), privilege))`)
	})
	if err != nil {
		return err
	}
	c.release()
	switch {
	case readOnly:
		return report.Classed(report.ReadOnly, errors.New("postgres: the database is read-only"))
	case denied:
		return report.Classed(report.ReadOnly, errors.New("postgres: this user may not write to Earshot's tables"))
	}
	return nil
}
