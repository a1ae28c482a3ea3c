package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/lease"
)

// Settings are made for each transaction, because behind a pooler there is no session to keep them.
const (
	// A plan is kept, and one that was made for a small table would go on scanning it as it grows.
	// A scan that cannot be avoided then looks costly enough to be compiled, unless jit is off.
	useIndexes = `set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`
	// Every value but off is durable, and some promise more than on.
	beDurable = `CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`
	// The server ends the transaction of a worker that is frozen, and so frees its locks.
	limitIdling = `set_config('idle_in_transaction_session_timeout', '3s', true)`

	beginSnapshot = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`
)

// read runs queries on one snapshot, in one round trip.
func (d *database) read(ctx context.Context, queue func(*pgx.Batch)) error {
	ctx, cancel := d.bound(ctx)
	defer cancel()
	c, err := d.start(ctx, func(b *pgx.Batch) {
		b.Queue(beginSnapshot)
		b.Queue(`SELECT ` + useIndexes)
		queue(b)
		b.Queue(`COMMIT`)
	})
	if err == nil {
		c.release()
	}
	return err
}

// write commits statements under a lock, in one round trip. They must bear being run twice.
func (d *database) write(ctx context.Context, l lock, queue func(*pgx.Batch)) error {
	err := d.update(ctx, l, func(b *pgx.Batch) {
		queue(b)
		b.Queue(`COMMIT`)
	}, func(*pgx.Batch) error { return nil })
	if err == nil {
		d.commits.Add(1)
	}
	return err
}

// update takes a lock and loads in one round trip, and commits what decide queues in a second.
func (d *database) update(ctx context.Context, l lock, load func(*pgx.Batch), decide func(*pgx.Batch) error) error {
	ctx, cancel := d.bound(ctx)
	defer cancel()
	leave, err := d.turns.await(ctx, l)
	if err != nil {
		return explain(ctx, err)
	}
	defer leave()
	c, err := d.start(ctx, func(b *pgx.Batch) {
		beginWrite(ctx, b)
		l.take(b, d.schema)
		load(b)
	})
	if err != nil {
		return err
	}
	defer c.release()
	b := &pgx.Batch{}
	if err := decide(b); err != nil || b.Len() == 0 {
		return err
	}
	return c.commit(ctx, b)
}

// beginWrite names the isolation level, so that a statement after a lock sees what the last holder wrote.
func beginWrite(ctx context.Context, b *pgx.Batch) {
	b.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	b.Queue(`SELECT ` + useIndexes + `, ` + beDurable + `, ` + limitIdling)
	if term := lease.TermOf(ctx); term != 0 {
		b.Queue(`SELECT earshot_fence($1)`, int64(term))
	}
}
