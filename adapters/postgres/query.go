package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// scanAll queues a query, each of whose rows is read into the fields of a T.
func scanAll[T any](b *pgx.Batch, all *[]T, fields func(*T) []any, query string, args ...any) {
	b.Queue(query, args...).Query(func(rows pgx.Rows) error {
		*all = nil
		var row T
		_, err := pgx.ForEachRow(rows, fields(&row), func() error {
			*all = append(*all, row)
			return nil
		})
		return err
	})
}

// scanRow queues a query that has at most one row. With none, the fields stay as they are.
func scanRow(b *pgx.Batch, fields []any, query string, args ...any) {
	b.Queue(query, args...).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, fields, func() error { return nil })
		return err
	})
}

// list returns the rows of one query.
func list[T any](ctx context.Context, d *database, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	if err := d.read(ctx, func(b *pgx.Batch) { scanAll(b, &all, fields, query, args...) }); err != nil {
		return nil, err
	}
	return all, nil
}

// one returns the first row of a query, or notFound.
func one[T any](ctx context.Context, d *database, fields func(*T) []any, notFound error, query string, args ...any) (row T, err error) {
	all, err := list(ctx, d, fields, query, args...)
	if err != nil {
		return row, err
	}
	if len(all) == 0 {
		return row, notFound
	}
	return all[0], nil
}

// remove runs one DELETE, and counts the rows.
func (d *database) remove(ctx context.Context, l lock, query string, args ...any) (removed int, err error) {
	err = d.write(ctx, l, func(b *pgx.Batch) {
		scanRow(b, []any{&removed}, `WITH gone AS (`+query+` RETURNING 1) SELECT count(*) FROM gone`, args...)
	})
	if err != nil {
		return 0, err
	}
	return removed, nil
}

// insert returns a statement that takes one parameter for each column.
func insert(table, columns string) string {
	values := make([]string, strings.Count(columns, ",")+1)
	for i := range values {
		values[i] = fmt.Sprint("$", i+1)
	}
	return `INSERT INTO ` + table + ` (` + columns + `) VALUES (` + strings.Join(values, ", ") + `)`
}

// upsert returns an insert that replaces the row with the same key.
func upsert(table, key, columns string) string {
	return insert(table, columns) + ` ON CONFLICT (` + key + `) DO UPDATE SET (` + columns + `) = ROW(excluded.` +
		strings.Join(strings.Fields(columns), " excluded.") + `)`
}
