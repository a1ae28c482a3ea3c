package postgres

import (
	"bytes"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/transfer"
)

const selectEmpty = `SELECT floor_position = 0 AND age_floor IS NULL AND NOT (
		EXISTS (SELECT FROM earshot_entries) OR EXISTS (SELECT FROM earshot_identity) OR
		EXISTS (SELECT FROM earshot_subscriptions) OR EXISTS (SELECT FROM earshot_give_ups) OR
		EXISTS (SELECT FROM earshot_marks) OR EXISTS (SELECT FROM earshot_ledger) OR EXISTS (SELECT FROM earshot_documents)
	) FROM earshot_log`

// Empty implements transfer.Store.
func (s *Store) Empty(ctx context.Context) (empty bool, err error) {
	err = s.db.read(ctx, func(b *pgx.Batch) { scanRow(b, []any{&empty}, selectEmpty) })
	return empty, err
}

// Import implements transfer.Store. Other writes wait for it.
func (s *Store) Import(ctx context.Context, items transfer.Items) error {
	var empty bool
	c, err := s.db.startCopy(ctx, func(b *pgx.Batch) {
		beginWrite(ctx, b)
		b.Queue(`LOCK earshot_log, earshot_entries, earshot_identity, earshot_subscriptions, earshot_give_ups,
			earshot_marks, earshot_ledger, earshot_documents IN EXCLUSIVE MODE`)
		scanRow(b, []any{&empty}, selectEmpty)
	})
	if err != nil {
		return err
	}
	defer c.release()
	if !empty {
		return transfer.ErrNotEmpty
	}
	page := importPage{batch: &pgx.Batch{}}
	for item, err := range items {
		if err == nil {
			err = page.add(item)
		}
		if err == nil && page.batch.Len()+len(page.entries) >= pageSize {
			err = page.send(ctx, c)
		}
		if err != nil {
			return err
		}
	}
	if err := page.send(ctx, c); err != nil {
		return err
	}
	s.notify(page.batch, appended)
	s.notify(page.batch, changed)
	return c.commit(ctx, page.batch)
}

// importPage holds copies of the items that have not been sent yet.
type importPage struct {
	batch   *pgx.Batch
	entries []event.Entry
	head    event.Position // before entries
}

func (p *importPage) add(item transfer.Item) error {
	switch b := p.batch; {
	case item.Log != nil:
		p.head = item.Log.Floor.Position
		b.Queue(`UPDATE earshot_log SET id = $1, floor_position = $2, floor_check = $3, age_floor = $4`, logFields(new(*item.Log))...)
	case item.Identity != nil:
		b.Queue(insertIdentity, identityFields(new(*item.Identity))...)
	case item.Entry != nil:
		entry := *item.Entry
		entry.Data = bytes.Clone(entry.Data)
		p.entries = append(p.entries, entry)
	case item.Subscription != nil:
		sub := *item.Subscription
		sub.Arguments = bytes.Clone(sub.Arguments)
		b.Queue(saveSubscription, subscriptionFields(&sub)...)
	case item.GiveUp != nil:
		b.Queue(saveGiveUp, giveUpFields(new(*item.GiveUp))...)
	case item.Mark != nil:
		b.Queue(saveMark, scopedMarkFields(new(*item.Mark))...)
	case item.Reply != nil:
		insertReply(b, *item.Reply)
	case item.Document != nil:
		b.Queue(saveDocument, text(item.Document.Name), blob(bytes.Clone(item.Document.Content)))
	default:
		return errors.New("an item to import is empty")
	}
	return nil
}

func (p *importPage) send(ctx context.Context, c *conn) error {
	if err := insertEntries(p.batch, p.head, p.entries); err != nil {
		return err
	}
	err := c.send(ctx, p.batch)
	*p = importPage{batch: &pgx.Batch{}, head: p.head + event.Position(len(p.entries))}
	return err
}
