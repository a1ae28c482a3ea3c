package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/transfer"
)

const (
	// pageSize is how many items a copy moves in one round trip.
	pageSize = 256
	// allowIdling lets a copy wait for the store at its other end.
	allowIdling = `SET LOCAL idle_in_transaction_session_timeout = 0`
)

var errStopped = errors.New("no more items are wanted")

func logFields(l *transfer.Log) []any {
	return []any{&l.ID, &l.Floor.Position, &l.Floor.Check, (*millis)(&l.AgeFloor)}
}

// Export implements transfer.Store.
func (s *Store) Export(ctx context.Context) transfer.Items {
	return func(yield func(transfer.Item, error) bool) {
		c, err := s.db.startCopy(ctx, func(b *pgx.Batch) { b.Queue(beginSnapshot) })
		if err == nil {
			defer c.release()
			err = (&exporter{ctx: ctx, conn: c, yield: yield}).run()
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(transfer.Item{}, err)
		}
	}
}

// startCopy begins a transaction that may take any time, although none of its round trips may.
func (d *database) startCopy(ctx context.Context, begin func(*pgx.Batch)) (*conn, error) {
	ctx, cancel := d.bound(ctx)
	defer cancel()
	return d.start(ctx, func(b *pgx.Batch) {
		begin(b)
		b.Queue(allowIdling)
	})
}

// exporter does nothing more once it has an error.
type exporter struct {
	ctx   context.Context
	conn  *conn
	yield func(transfer.Item, error) bool
	err   error
}

func (e *exporter) run() error {
	each(e, "log", logFields, `SELECT id, floor_position, floor_check, age_floor FROM earshot_log`,
		func(l *transfer.Log) { e.emit(transfer.Item{Log: l}) })
	each(e, "identity", identityFields, selectIdentity,
		func(i *inbox.Identity) { e.emit(transfer.Item{Identity: i}) })
	each(e, "entries", entryFields, selectEntries+` ORDER BY position`,
		func(entry *event.Entry) { e.emit(transfer.Item{Entry: entry}) })
	each(e, "subscriptions", subscriptionFields, selectSubscriptions+` ORDER BY id`,
		func(s *subscription.Subscription) { e.emit(transfer.Item{Subscription: s}) })
	each(e, "give_ups", giveUpFields, selectGiveUps+` ORDER BY position, subscription`,
		func(g *subscription.GiveUp) { e.emit(transfer.Item{GiveUp: g}) })
	each(e, "marks", scopedMarkFields, `SELECT `+markColumns+`, scope FROM earshot_marks ORDER BY scope, conversation`,
		func(m *transfer.Mark) { e.emit(transfer.Item{Mark: m}) })
	e.replies()
	each(e, "documents", documentFields, `SELECT name, content FROM earshot_documents ORDER BY name`,
		func(d *transfer.Document) { e.emit(transfer.Item{Document: d}) })
	return e.err
}

func (e *exporter) replies() {
	var rows []partRow // of one reply, which may lie on two pages
	flush := func() {
		for _, entry := range assemble(rows) {
			e.emit(transfer.Item{Reply: &entry})
		}
		rows = nil
	}
	each(e, "replies", partRowFields, selectParts(`earshot_ledger`)+` ORDER BY r.event_id, r.key, number`, func(row *partRow) {
		if row.number == 0 {
			flush()
		}
		rows = append(rows, *row)
	})
	flush()
}

func (e *exporter) emit(item transfer.Item) {
	if e.err == nil && !e.yield(item, nil) {
		e.err = errStopped
	}
}

func (e *exporter) send(queue func(*pgx.Batch)) bool {
	if e.err == nil {
		b := &pgx.Batch{}
		queue(b)
		e.err = e.conn.send(e.ctx, b)
	}
	return e.err == nil
}

// each reads the rows of a query through a cursor, a page at a time.
func each[T any](e *exporter, cursor string, fields func(*T) []any, query string, use func(*T)) {
	e.send(func(b *pgx.Batch) { b.Queue(`DECLARE earshot_` + cursor + ` NO SCROLL CURSOR FOR ` + query) })
	var page []T
	for e.send(func(b *pgx.Batch) {
		scanAll(b, &page, fields, fmt.Sprintf(`FETCH %d FROM earshot_%s`, pageSize, cursor))
	}) {
		for i := range page {
			use(&page[i])
		}
		if len(page) < pageSize {
			return
		}
	}
}
