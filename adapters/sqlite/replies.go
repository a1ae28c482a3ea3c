package sqlite

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
)

var _ reply.KeyedStore = (*Store)(nil)

const (
	replyColumns = `event_id, key, kind, position, channel, message, text, created, files,
		choices, token, expires, outcome, choice, due`
	partColumns   = `text, nonce, state, worker, deadline, message, reconciled, reason, released`
	selectReplies = `SELECT ` + replyColumns + ` FROM ledger`
	whereRef      = ` WHERE event_id = ? AND key = ?`
)

func replyFields(e *reply.Entry) []any {
	return []any{
		&e.EventID, &e.Key, &e.Kind, &e.Position, (*decimal)(&e.Channel), (*decimal)(&e.Message), &e.Text,
		(*millis)(&e.Created), (*digests)(&e.Files),
		(*texts)(&e.Ask.Choices), &e.Ask.Token, (*millis)(&e.Ask.Expires), &e.Ask.Outcome, &e.Ask.Choice, (*millis)(&e.Due),
	}
}

func partFields(p *reply.Part) []any {
	return []any{
		&p.Text, &p.Nonce, &p.State, &p.Worker, (*millis)(&p.Deadline), (*decimal)(&p.Message), &p.Reconciled, &p.Reason, &p.Released,
	}
}

func loadReply(c *conn, where string, args ...any) (reply.Entry, error) {
	entry, err := one(c, replyFields, reply.ErrNotFound, selectReplies+where, args...)
	if err == nil {
		err = loadParts(c, &entry)
	}
	return entry, err
}

func loadParts(c *conn, entry *reply.Entry) (err error) {
	entry.Parts, err = list(c, partFields, `SELECT `+partColumns+` FROM ledger_parts`+whereRef+` ORDER BY number`, entry.EventID, entry.Key)
	return err
}

func (s *Store) findReply(ctx context.Context, where string, args ...any) (reply.Entry, error) {
	return read(ctx, s.db, func(c *conn) (reply.Entry, error) { return loadReply(c, where, args...) })
}

func (s *Store) findReplies(ctx context.Context, where string, args ...any) ([]reply.Entry, error) {
	return read(ctx, s.db, func(c *conn) ([]reply.Entry, error) {
		entries, err := list(c, replyFields, selectReplies+where, args...)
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

// Reply implements reply.Store.
func (s *Store) Reply(ctx context.Context, eventID string) (reply.Entry, error) {
	return s.Entry(ctx, reply.Ref{EventID: eventID})
}

// UpdateReply implements reply.Store.
func (s *Store) UpdateReply(ctx context.Context, eventID string, update func(*reply.Entry) error) error {
	return s.UpdateEntry(ctx, reply.Ref{EventID: eventID}, reply.Quota{}, update)
}

// Entry implements reply.KeyedStore.
func (s *Store) Entry(ctx context.Context, ref reply.Ref) (reply.Entry, error) {
	return s.findReply(ctx, whereRef, ref.EventID, ref.Key)
}

// UpdateEntry implements reply.KeyedStore.
func (s *Store) UpdateEntry(ctx context.Context, ref reply.Ref, quota reply.Quota, update func(*reply.Entry) error) error {
	return s.db.write(ctx, func(c *conn) error {
		before, err := loadReply(c, whereRef, ref.EventID, ref.Key)
		isNew := errors.Is(err, reply.ErrNotFound)
		if err != nil && !isNew {
			return err
		}
		entry := cloneReply(before)
		if err := update(&entry); err != nil || reflect.DeepEqual(entry, before) {
			return err
		}
		if err := c.exec(`DELETE FROM ledger`+whereRef, ref.EventID, ref.Key); err != nil || len(entry.Parts) == 0 {
			return err
		}
		if isNew && quota.Max > 0 {
			if n, err := counted(c, ref, quota); err != nil || n >= quota.Max {
				return cmp.Or(err, reply.ErrQuota)
			}
		}
		entry.EventID, entry.Key = ref.EventID, ref.Key
		return insertReply(c, entry)
	})
}

func counted(c *conn, ref reply.Ref, quota reply.Quota) (n int, err error) {
	const count = `SELECT count(*) FROM ledger WHERE kind <> '' AND kind = ? AND `
	if quota.Since.IsZero() {
		err = c.scan([]any{&n}, count+`event_id = ?`, quota.Kind, ref.EventID)
	} else {
		err = c.scan([]any{&n}, count+`created >= ?`, quota.Kind, millis(quota.Since))
	}
	return n, err
}

func cloneReply(e reply.Entry) reply.Entry {
	e.Parts, e.Files, e.Ask.Choices = slices.Clone(e.Parts), slices.Clone(e.Files), slices.Clone(e.Ask.Choices)
	return e
}

func insertReply(c *conn, entry reply.Entry) error {
	err := c.exec(`INSERT INTO ledger (`+replyColumns+`, unsettled, kept) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		append(replyFields(&entry), entry.Unsettled(), entry.Kept())...)
	if err != nil {
		return err
	}
	for number, part := range entry.Parts {
		err := c.exec(`INSERT INTO ledger_parts (`+partColumns+`, event_id, key, number) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			append(partFields(&part), entry.EventID, entry.Key, number)...)
		if err != nil {
			return err
		}
	}
	return nil
}

// EntriesOf implements reply.KeyedStore.
func (s *Store) EntriesOf(ctx context.Context, eventID string) ([]reply.Entry, error) {
	entries, err := s.findReplies(ctx, ` WHERE event_id = ? ORDER BY key`, eventID)
	slices.SortStableFunc(entries, func(a, b reply.Entry) int { return a.Created.Compare(b.Created) })
	return entries, err
}

// EntryOfMessage implements reply.KeyedStore.
func (s *Store) EntryOfMessage(ctx context.Context, id message.ID) (reply.Entry, error) {
	return s.findReply(ctx, ` WHERE (event_id, key) = (SELECT event_id, key FROM ledger_parts WHERE message <> '0' AND message = ?)`, decimal(id))
}

// EntryOfToken implements reply.KeyedStore.
func (s *Store) EntryOfToken(ctx context.Context, token string) (reply.Entry, error) {
	return s.findReply(ctx, ` WHERE token <> '' AND token = ?`, token)
}

// UnsettledReplies implements reply.Store.
func (s *Store) UnsettledReplies(ctx context.Context) ([]reply.Entry, error) {
	return s.findReplies(ctx, ` WHERE unsettled = 1 AND key = '' ORDER BY position`)
}

// UnsettledEntries implements reply.KeyedStore.
func (s *Store) UnsettledEntries(ctx context.Context) ([]reply.Entry, error) {
	return s.findReplies(ctx, ` WHERE unsettled = 1 ORDER BY position, created, key, event_id`)
}

// DueEntries implements reply.KeyedStore.
func (s *Store) DueEntries(ctx context.Context, limit int) ([]reply.Entry, error) {
	return s.findReplies(ctx, ` WHERE due IS NOT NULL ORDER BY due`+limitClause, limit)
}

// PruneReplies implements reply.Store.
func (s *Store) PruneReplies(ctx context.Context, through event.Position, limit int) (int, error) {
	return s.pruneReplies(ctx, `event_id <> '' AND position <= ? ORDER BY position`, through, limit)
}

// PruneUnprompted implements reply.KeyedStore.
func (s *Store) PruneUnprompted(ctx context.Context, before time.Time, limit int) (int, error) {
	return s.pruneReplies(ctx, `event_id = '' AND coalesce(created, 0) < ? ORDER BY coalesce(created, 0)`, millis(before), limit)
}

func (s *Store) pruneReplies(ctx context.Context, old string, args ...any) (int, error) {
	return s.db.remove(ctx, `DELETE FROM ledger WHERE rowid IN (SELECT rowid FROM ledger WHERE kept = 0 AND `+old+limitClause+`)`, args...)
}
