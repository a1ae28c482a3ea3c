package sqlite

import (
	"context"
	"errors"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/reply"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// errEnough says that the reader of an export has left its loop.
var errEnough = errors.New("no more items are wanted")

func logFields(l *transfer.Log) []any {
	return []any{&l.ID, &l.Floor.Position, &l.Floor.Check, (*millis)(&l.AgeFloor)}
}

func scopedMarkFields(m *transfer.Mark) []any { return append(markFields(&m.Mark), &m.Scope) }

func documentFields(d *transfer.Document) []any { return []any{&d.Name, &d.Content} }

// Export implements transfer.Store.
func (s *Store) Export(ctx context.Context) transfer.Items {
	return func(yield func(transfer.Item, error) bool) {
		emit := func(item transfer.Item) error {
			if err := ctx.Err(); err != nil || yield(item, nil) {
				return err
			}
			return errEnough
		}
		_, err := read(ctx, s.db, func(c *conn) (struct{}, error) { return struct{}{}, export(c, emit) })
		if err != nil && !errors.Is(err, errEnough) {
			yield(transfer.Item{}, err)
		}
	}
}

func export(c *conn, emit func(transfer.Item) error) error {
	for _, table := range []func(*conn) error{
		rowsOf(logFields, `SELECT id, floor_position, floor_check, age_floor FROM log`,
			func(l *transfer.Log) error { return emit(transfer.Item{Log: l}) }),
		rowsOf(identityFields, `SELECT bot, owner FROM identity`,
			func(i *inbox.Identity) error { return emit(transfer.Item{Identity: i}) }),
		rowsOf(entryFields, `SELECT `+entryColumns+` FROM entries ORDER BY position`,
			func(e *event.Entry) error { return emit(transfer.Item{Entry: e}) }),
		rowsOf(subscriptionFields, `SELECT `+subscriptionColumns+` FROM subscriptions`,
			func(s *subscription.Subscription) error { return emit(transfer.Item{Subscription: s}) }),
		rowsOf(giveUpFields, `SELECT `+giveUpColumns+` FROM give_ups`,
			func(g *subscription.GiveUp) error { return emit(transfer.Item{GiveUp: g}) }),
		rowsOf(scopedMarkFields, `SELECT conversation, last, confirmed, scope FROM marks`,
			func(m *transfer.Mark) error { return emit(transfer.Item{Mark: m}) }),
		rowsOf(replyFields, selectReplies, func(e *reply.Entry) error {
			if err := loadParts(c, e); err != nil {
				return err
			}
			return emit(transfer.Item{Reply: e})
		}),
		rowsOf(documentFields, `SELECT name, content FROM documents`,
			func(d *transfer.Document) error { return emit(transfer.Item{Document: d}) }),
	} {
		if err := table(c); err != nil {
			return err
		}
	}
	return nil
}

func rowsOf[T any](fields func(*T) []any, query string, visit func(*T) error) func(*conn) error {
	return func(c *conn) error { return each(c, fields, visit, query) }
}
