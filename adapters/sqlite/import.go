package sqlite

import (
	"cmp"
	"context"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/subscription"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// Empty implements transfer.Store.
func (s *Store) Empty(ctx context.Context) (bool, error) { return read(ctx, s.db, isEmpty) }

func isEmpty(c *conn) (empty bool, err error) {
	err = c.scan([]any{&empty}, `SELECT floor_position = 0 AND NOT EXISTS (
		SELECT 1 FROM identity UNION ALL SELECT 1 FROM entries UNION ALL SELECT 1 FROM subscriptions UNION ALL
		SELECT 1 FROM give_ups UNION ALL SELECT 1 FROM marks UNION ALL SELECT 1 FROM ledger UNION ALL SELECT 1 FROM documents
	) FROM log`)
	return empty, err
}

// Import implements transfer.Store.
func (s *Store) Import(ctx context.Context, items transfer.Items) error {
	err := s.db.write(ctx, func(c *conn) error {
		if empty, err := isEmpty(c); err != nil || !empty {
			return cmp.Or(err, transfer.ErrNotEmpty)
		}
		into := importer{conn: c}
		for item, err := range items {
			if err = cmp.Or(err, ctx.Err()); err == nil {
				err = into.insert(item)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		s.db.scrub() // the write-ahead log has grown as large as the store
	}
	return err
}

type importer struct {
	*conn
	head event.Position
}

func (i *importer) insert(item transfer.Item) error {
	switch {
	case item.Log != nil:
		i.head = item.Log.Floor.Position
		return i.exec(`UPDATE log SET id = ?, floor_position = ?, floor_check = ?, age_floor = ?`, logFields(item.Log)...)
	case item.Identity != nil:
		return offerIdentity(i.conn, *item.Identity)
	case item.Entry != nil:
		i.head++
		return insertEntry(i.conn, item.Entry, i.head)
	case item.Subscription != nil:
		return applyChange(i.conn, subscription.Change{Save: []subscription.Subscription{*item.Subscription}})
	case item.GiveUp != nil:
		return applyChange(i.conn, subscription.Change{GiveUps: []subscription.GiveUp{*item.GiveUp}})
	case item.Mark != nil:
		return saveMark(i.conn, item.Mark.Scope, item.Mark.Mark)
	case item.Reply != nil:
		return insertReply(i.conn, *item.Reply)
	default:
		return saveDocument(i.conn, item.Document.Name, item.Document.Content)
	}
}
