package sqlite

import (
	"context"
	"errors"
	"slices"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
)

const (
	replyColumns = `event_id, position, channel, message, text, created`
	partColumns  = `text, nonce, state, worker, deadline, message, reconciled, reason`
)

func replyFields(e *reply.Entry) []any {
	return []any{&e.EventID, &e.Position, (*decimal)(&e.Channel), (*decimal)(&e.Message), &e.Text, (*millis)(&e.Created)}
}

func partFields(p *reply.Part) []any {
	return []any{&p.Text, &p.Nonce, &p.State, &p.Worker, (*millis)(&p.Deadline), (*decimal)(&p.Message), &p.Reconciled, &p.Reason}
}

// Reply implements reply.Store.
func (s *Store) Reply(ctx context.Context, eventID string) (reply.Entry, error) {
	return read(ctx, s.db, func(c *conn) (reply.Entry, error) { return loadReply(c, eventID) })
}

func loadReply(c *conn, eventID string) (reply.Entry, error) {
	entry, err := one(c, replyFields, reply.ErrNotFound, `SELECT `+replyColumns+` FROM replies WHERE event_id = ?`, eventID)
	if err == nil {
		err = loadParts(c, &entry)
	}
	return entry, err
}

func loadParts(c *conn, entry *reply.Entry) (err error) {
	entry.Parts, err = list(c, partFields, `SELECT `+partColumns+` FROM reply_parts WHERE event_id = ? ORDER BY number`, entry.EventID)
	return err
}

// UpdateReply implements reply.Store.
func (s *Store) UpdateReply(ctx context.Context, eventID string, update func(*reply.Entry) error) error {
	return s.db.write(ctx, func(c *conn) error {
		before, err := loadReply(c, eventID)
		if err != nil && !errors.Is(err, reply.ErrNotFound) {
			return err
		}
		entry := before
		entry.Parts = slices.Clone(before.Parts)
		if err := update(&entry); err != nil || sameReply(entry, before) {
			return err
		}
		if err := c.exec(`DELETE FROM replies WHERE event_id = ?`, eventID); err != nil || len(entry.Parts) == 0 {
			return err
		}
		entry.EventID = eventID
		return insertReply(c, entry)
	})
}

func sameReply(a, b reply.Entry) bool {
	return a.Question == b.Question && a.Text == b.Text && a.Created.Equal(b.Created) && slices.Equal(a.Parts, b.Parts)
}

func insertReply(c *conn, entry reply.Entry) error {
	err := c.exec(`INSERT INTO replies (`+replyColumns+`, unsettled) VALUES (?, ?, ?, ?, ?, ?, ?)`, append(replyFields(&entry), entry.Unsettled())...)
	if err != nil {
		return err
	}
	for number, part := range entry.Parts {
		err := c.exec(`INSERT INTO reply_parts (`+partColumns+`, event_id, number) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			append(partFields(&part), entry.EventID, number)...)
		if err != nil {
			return err
		}
	}
	return nil
}

// UnsettledReplies implements reply.Store.
func (s *Store) UnsettledReplies(ctx context.Context) ([]reply.Entry, error) {
	return read(ctx, s.db, func(c *conn) ([]reply.Entry, error) {
		entries, err := list(c, replyFields, `SELECT `+replyColumns+` FROM replies WHERE unsettled = 1 ORDER BY position`)
		if err != nil {
			return nil, err
		}
		for i := range entries {
			if err := loadParts(c, &entries[i]); err != nil {
				return nil, err
			}
		}
		return entries, nil
	})
}

// PruneReplies implements reply.Store.
func (s *Store) PruneReplies(ctx context.Context, through event.Position, limit int) (int, error) {
	return s.db.remove(ctx, `DELETE FROM replies WHERE rowid IN (
		SELECT rowid FROM replies WHERE unsettled = 0 AND position <= ? ORDER BY position`+limitClause+`)`, through, limit)
}
