package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/reply"
)

// selectParts has a row for each part. Only that of the first carries the text of the whole reply.
// OFFSET 0 makes the server look up the parts of each reply, where a join might read those of all.
const selectParts = `SELECT r.event_id, position, channel, r.message, CASE number WHEN 0 THEN r.text END, created,
		p.text, nonce, state, worker, deadline, p.message, reconciled, reason, number
	FROM earshot_replies r, LATERAL (SELECT * FROM earshot_reply_parts WHERE event_id = r.event_id OFFSET 0) p`

const selectReply = selectParts + ` WHERE r.event_id = $1 ORDER BY number`

var (
	insertReplyRow = insert("earshot_replies", `event_id, position, channel, message, text, created, unsettled`)
	insertPart     = insert("earshot_reply_parts", `text, nonce, state, worker, deadline, message, reconciled, reason, event_id, number`)
)

func replyFields(e *reply.Entry) []any {
	return []any{(*text)(&e.EventID), &e.Position, (*snowflake)(&e.Channel), (*snowflake)(&e.Message), (*text)(&e.Text), (*millis)(&e.Created)}
}

func partFields(p *reply.Part) []any {
	return []any{
		(*text)(&p.Text), (*text)(&p.Nonce), (*text)(&p.State), (*text)(&p.Worker), (*millis)(&p.Deadline),
		(*snowflake)(&p.Message), &p.Reconciled, (*text)(&p.Reason),
	}
}

// partRow is a row of selectParts.
type partRow struct {
	entry  reply.Entry
	part   reply.Part
	number int
}

func partRowFields(r *partRow) []any {
	return slices.Concat(replyFields(&r.entry), partFields(&r.part), []any{&r.number})
}

// assemble makes entries of rows, in which the parts of each follow one another in order.
func assemble(rows []partRow) (entries []reply.Entry) {
	for _, row := range rows {
		if row.number == 0 || entries == nil {
			entries = append(entries, row.entry)
		}
		last := &entries[len(entries)-1]
		last.Parts = append(last.Parts, row.part)
	}
	return entries
}

// Reply implements reply.Store.
func (s *Store) Reply(ctx context.Context, eventID string) (reply.Entry, error) {
	rows, err := list(ctx, s.db, partRowFields, selectReply, text(eventID))
	if err != nil {
		return reply.Entry{}, err
	}
	if len(rows) == 0 {
		return reply.Entry{}, reply.ErrNotFound
	}
	return assemble(rows)[0], nil
}

// UpdateReply implements reply.Store.
func (s *Store) UpdateReply(ctx context.Context, eventID string, update func(*reply.Entry) error) error {
	var rows []partRow
	return s.db.update(ctx, lockOf("reply", eventID), func(b *pgx.Batch) {
		scanAll(b, &rows, partRowFields, selectReply, text(eventID))
	}, func(b *pgx.Batch) error {
		var before reply.Entry
		if len(rows) > 0 {
			before = assemble(rows)[0]
		}
		entry := before
		entry.Parts = slices.Clone(before.Parts)
		if err := update(&entry); err != nil || sameReply(entry, before) {
			return err
		}
		b.Queue(`DELETE FROM earshot_replies WHERE event_id = $1`, text(eventID))
		if entry.EventID = eventID; len(entry.Parts) > 0 {
			insertReply(b, entry)
		}
		return nil
	})
}

func sameReply(a, b reply.Entry) bool {
	return a.Question == b.Question && a.Text == b.Text && a.Created.Equal(b.Created) && slices.Equal(a.Parts, b.Parts)
}

func insertReply(b *pgx.Batch, entry reply.Entry) {
	b.Queue(insertReplyRow, append(replyFields(&entry), entry.Unsettled())...)
	for number, part := range entry.Parts {
		b.Queue(insertPart, append(partFields(&part), text(entry.EventID), number)...)
	}
}

// UnsettledReplies implements reply.Store.
func (s *Store) UnsettledReplies(ctx context.Context) ([]reply.Entry, error) {
	rows, err := list(ctx, s.db, partRowFields, selectParts+` WHERE unsettled ORDER BY position, r.event_id, number`)
	return assemble(rows), err
}

// PruneReplies implements reply.Store.
func (s *Store) PruneReplies(ctx context.Context, through event.Position, limit int) (int, error) {
	return s.db.remove(ctx, noLock, `DELETE FROM earshot_replies WHERE event_id = ANY (ARRAY(
		SELECT event_id FROM earshot_replies WHERE NOT unsettled AND position <= $1 ORDER BY position LIMIT $2 FOR UPDATE SKIP LOCKED))`,
		int64(through), max(limit, 0))
}
