package journal

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"sync"

	_ "modernc.org/sqlite" // the driver
)

// connection is one connection to the file, which prepares each statement once. Its user holds mu.
type connection struct {
	mu         sync.Mutex
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func connect(path, synchronous string) (*connection, error) {
	query := url.Values{"mode": {"rw"}, "_pragma": {
		"busy_timeout(30000)", "synchronous(" + synchronous + ")", "fullfsync(ON)", "checkpoint_fullfsync(ON)",
	}}
	source := url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &connection{db: db, conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

func (c *connection) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, statement := range c.statements {
		_ = statement.Close() // closing the connection reports what matters
	}
	return errors.Join(c.conn.Close(), c.db.Close())
}

func (c *connection) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = c.statements[query]; statement == nil {
		if statement, err = c.conn.PrepareContext(context.Background(), query); err == nil {
			c.statements[query] = statement
		}
	}
	return statement, err
}

func (c *connection) exec(query string, args ...any) error {
	statement, err := c.prepare(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// write makes a change in one commit.
func (j *Journal) write(c *connection, change func(*connection) error) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	err := change(c)
	if err == nil {
		err = c.exec(`COMMIT`)
	}
	if err != nil {
		_ = c.exec(`ROLLBACK`) // after some errors SQLite has done so already
	}
	return err
}

func read[T any](j *Journal, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	j.quick.mu.Lock()
	defer j.quick.mu.Unlock()
	return list(j.quick, scan, query, args...)
}

func list[T any](c *connection, scan func(*sql.Rows) (T, error), query string, args ...any) (all []T, err error) {
	statement, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		value, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, rows.Err()
}

// first takes the result of a query for at most one row.
func first[T any](all []T, err error) (value T, found bool, _ error) {
	if len(all) == 0 {
		return value, false, err
	}
	return all[0], true, nil
}

func column[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}
