package sqlite

import (
	"context"
	"database/sql"
	"errors"
)

// conn is a connection with its prepared statements, used by one goroutine at a time. Statements
// run without a context: each is short, and an interrupted COMMIT would leave its outcome unknown.
type conn struct {
	raw        *sql.Conn
	statements map[string]*sql.Stmt
}

// transact commits what work does, or rolls it back after an error or a panic.
func (c *conn) transact(ctx context.Context, begin string, work func(*conn) error) error {
	statement, err := c.prepared(begin)
	if err != nil {
		return err
	}
	committed := false
	// Deferred before BEGIN, which may take the lock and still report that its context ended.
	defer func() {
		if !committed {
			_ = c.exec("ROLLBACK") // fails if there is nothing to roll back
		}
	}()
	if _, err := statement.ExecContext(ctx); err != nil {
		return err
	}
	if err := work(c); err != nil {
		return err
	}
	err = c.exec("COMMIT")
	committed = err == nil
	return err
}

func (c *conn) prepared(query string) (*sql.Stmt, error) {
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	statement, err := c.raw.PrepareContext(context.Background(), query)
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

func (c *conn) exec(query string, args ...any) error {
	statement, err := c.prepared(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// scan reads the first row into fields, or returns sql.ErrNoRows.
func (c *conn) scan(fields []any, query string, args ...any) error {
	statement, err := c.prepared(query)
	if err != nil {
		return err
	}
	return statement.QueryRow(args...).Scan(fields...)
}

// each reads one row after another into the fields of the same T, until visit returns an error.
func each[T any](c *conn, fields func(*T) []any, visit func(*T) error, query string, args ...any) error {
	statement, err := c.prepared(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var row T
	into := fields(&row)
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if err := visit(&row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// list reads each row into the fields of a T.
func list[T any](c *conn, fields func(*T) []any, query string, args ...any) (all []T, err error) {
	keep := func(row *T) error {
		all = append(all, *row)
		return nil
	}
	if err := each(c, fields, keep, query, args...); err != nil {
		return nil, err
	}
	return all, nil
}

// one reads the first row into the fields of a T, or returns notFound.
func one[T any](c *conn, fields func(*T) []any, notFound error, query string, args ...any) (row T, err error) {
	if err = c.scan(fields(&row), query, args...); errors.Is(err, sql.ErrNoRows) {
		err = notFound
	}
	return row, err
}

func (c *conn) close() (err error) {
	for _, statement := range c.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, c.raw.Close())
}
