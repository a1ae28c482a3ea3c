package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/earshot-mcp/earshot/core/lease"
)

const (
	operationTimeout = 10 * time.Second
	fenceCode        = "EA001" // the SQLSTATE that earshot_fence raises
)

var errNoAnswer = errors.New("the database did not answer in time")

// database is a pool of connections to one schema.
type database struct {
	pool    *pgxpool.Pool
	schema  string
	turns   turns
	timeout time.Duration
	commits atomic.Int64
}

func connect(config *pgxpool.Config, schema string) (*database, error) {
	config = config.Copy()
	// A ping would cost the first event after a pause a round trip; start replaces a dead connection instead.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	// A pooler may hand these connections the notifications of a LISTEN, which pgx would keep for ever.
	config.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return &database{pool: pool, schema: schema, turns: turns{queues: map[lock]*queue{}}, timeout: operationTimeout}, nil
}

// conn is a connection on loan, used by one goroutine.
type conn struct {
	db     *database
	pooled *pgxpool.Conn
	lost   bool // it broke, is read-only, or the server did not answer in time
}

// start borrows a connection and sends it a first batch. If the connection turns out to be dead it
// tries once more on a new one, so the batch must bear being queued and run twice.
func (d *database) start(ctx context.Context, queue func(*pgx.Batch)) (*conn, error) {
	for retried := false; ; retried = true {
		pooled, err := d.pool.Acquire(ctx)
		if err != nil {
			return nil, explain(ctx, err)
		}
		c, b := &conn{db: d, pooled: pooled}, &pgx.Batch{}
		queue(b)
		if err = c.send(ctx, b); err == nil {
			return c, nil
		}
		if c.release(); retried || !c.lost || ctx.Err() != nil {
			return nil, err
		}
	}
}

// bound limits a wait, since a network that drops packets never says so.
func (d *database) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, d.timeout, errNoAnswer)
}

// send makes one round trip.
func (c *conn) send(ctx context.Context, b *pgx.Batch) error {
	ctx, cancel := c.db.bound(ctx)
	defer cancel()
	err := c.pooled.SendBatch(ctx, b).Close()
	c.lost = c.pooled.Conn().IsClosed() && !errors.Is(ctx.Err(), context.Canceled)
	// A connection stays read-only after the database has ceased to be, or another server has become the primary.
	c.lost = c.lost || codeOf(err) == readOnlyCode
	return explain(ctx, err)
}

// commit sends a last batch. It outlasts ctx, because an interrupted COMMIT would leave its outcome unknown.
func (c *conn) commit(ctx context.Context, b *pgx.Batch) error {
	b.Queue(`COMMIT`)
	err := c.send(context.WithoutCancel(ctx), b)
	if err == nil {
		c.db.commits.Add(1)
	}
	return err
}

// release rolls back what was not committed, and returns the connection.
func (c *conn) release() {
	raw := c.pooled.Conn()
	if !raw.IsClosed() && raw.PgConn().TxStatus() != 'I' {
		ctx, cancel := c.db.bound(context.Background())
		defer cancel()
		_, _ = raw.Exec(ctx, `ROLLBACK`) // failing that, the connection is closed
	}
	if raw.IsClosed() {
		c.pooled.Hijack() // or it would keep its place in the pool while pgx tries to reach the server
	}
	if c.pooled.Release(); c.lost {
		c.db.pool.Reset() // what ended one connection has probably ended all
	}
}

// explain gives an error of the driver the form in which it may leave the package.
func explain(ctx context.Context, err error) error {
	cause, fromServer := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case fromServer && cause.Code == fenceCode:
		return lease.ErrLost
	case fromServer:
		return classify(cause.Code, errors.New("postgres: "+err.Error()+advice(err))) // without the fields that quote rows
	case errors.Is(context.Cause(ctx), errNoAnswer):
		return errNoAnswer
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("postgres: %w", err)
}

// advice names the cure for a prepared statement that exists twice or not at all.
func advice(err error) string {
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok && (cause.Code == "42P05" || cause.Code == "26000") {
		return "; behind a pooler in transaction mode, add default_query_exec_mode=exec to the URL"
	}
	return ""
}
