package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"
)

var errClosed = errors.New("the store is closed")

// database is an open file: one connection that writes, and a few that read beside it.
type database struct {
	writer  pool
	readers pool
	commits atomic.Int64
	close   func() error
}

// connect takes over db, and closes it if it fails.
func connect(ctx context.Context, db *sql.DB, readers int) (*database, error) {
	var all []*conn
	closeAll := func() (err error) {
		for _, c := range all {
			err = errors.Join(err, c.close())
		}
		return errors.Join(err, db.Close())
	}
	for range 1 + readers {
		raw, err := db.Conn(ctx)
		if err != nil {
			return nil, errors.Join(err, closeAll())
		}
		all = append(all, &conn{raw: raw, statements: map[string]*sql.Stmt{}})
	}
	d := &database{writer: newPool(all[:1]), readers: newPool(all[1:])}
	d.close = sync.OnceValue(func() error {
		d.writer.drain()
		d.readers.drain()
		return closeAll()
	})
	return d, nil
}

// write runs work in a transaction that excludes other writers. If work changes nothing, nothing is synced.
func (d *database) write(ctx context.Context, work func(*conn) error) error {
	// Only this BEGIN can wait, for another process, so only it is given the context.
	err := d.writer.with(ctx, func(c *conn) error { return c.transact(ctx, "BEGIN IMMEDIATE", work) })
	if err == nil {
		d.commits.Add(1)
	}
	return err
}

// read returns what work finds in one snapshot.
func read[T any](ctx context.Context, d *database, work func(*conn) (T, error)) (found T, err error) {
	err = d.readers.with(ctx, func(c *conn) error {
		return c.transact(context.Background(), "BEGIN", func(c *conn) (err error) {
			found, err = work(c)
			return err
		})
	})
	return found, err
}

// remove runs one DELETE, and counts the rows.
func (d *database) remove(ctx context.Context, query string, args ...any) (int, error) {
	var removed int
	err := d.write(ctx, func(c *conn) error {
		if err := c.exec(query, args...); err != nil {
			return err
		}
		return c.scan([]any{&removed}, `SELECT changes()`)
	})
	if err != nil {
		return 0, err
	}
	return removed, nil
}

// scrub empties the write-ahead log, whose old pages secure_delete does not reach. Another process's
// long read can prevent that; the pages then go with a later scrub, or with the last connection.
func (d *database) scrub() {
	_ = d.writer.with(context.Background(), func(c *conn) error { return c.exec(`PRAGMA wal_checkpoint(TRUNCATE)`) })
}

// pool holds the idle connections. A pool of one is a lock for which a caller can stop waiting.
type pool chan *conn

func newPool(conns []*conn) pool {
	p := make(pool, len(conns))
	for _, c := range conns {
		p <- c
	}
	return p
}

func (p pool) with(ctx context.Context, use func(*conn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case c, open := <-p:
		if !open {
			return errClosed
		}
		defer func() { p <- c }()
		err := classify(use(c))
		if err != nil && errors.Is(err, ErrDamaged) {
			// Otherwise the bad page would stay in the cache after the file is mended.
			_, _ = c.raw.ExecContext(context.Background(), `PRAGMA shrink_memory`)
		}
		return err
	}
}

// drain waits for every connection to come back, and lends no more.
func (p pool) drain() {
	for range cap(p) {
		<-p
	}
	close(p)
}
