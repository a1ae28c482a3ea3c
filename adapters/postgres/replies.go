package postgres

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
)

var _ reply.KeyedStore = (*Store)(nil)

// selectParts has a row for each part of some rows of the ledger. Only that of the first carries the whole text.
// OFFSET 0 makes the server look up the parts of each entry, where a join might read those of all.
func selectParts(ledger string) string {
	return `SELECT r.event_id, r.key, kind, position, channel, r.message, CASE number WHEN 0 THEN r.text END, created, files,
		choices, token, expires, outcome, choice, due,
		p.text, nonce, state, worker, deadline, p.message, reconciled, reason, released, number
	FROM ` + ledger + ` r, LATERAL (SELECT * FROM earshot_ledger_parts WHERE event_id = r.event_id AND key = r.key OFFSET 0) p`
}

// selectWhere selects the entries that meet a condition, which may end in a limit, and sorts them.
func selectWhere(condition, order string) string {
	return selectParts(`(SELECT * FROM earshot_ledger WHERE `+condition+`)`) + ` ORDER BY ` + order + `, r.key, r.event_id, number`
}

const isRef = `event_id = $1 AND key = $2`

var (
	selectReply    = selectWhere(isRef, `position`)
	insertReplyRow = insert("earshot_ledger", `event_id, key, kind, position, channel, message, text, created, files,
		choices, token, expires, outcome, choice, due, unsettled, kept`)
	insertPart = insert("earshot_ledger_parts",
		`text, nonce, state, worker, deadline, message, reconciled, reason, released, event_id, key, number`)
)

func replyFields(e *reply.Entry) []any {
	return []any{
		(*text)(&e.EventID), (*text)(&e.Key), (*text)(&e.Kind), &e.Position, (*snowflake)(&e.Channel), (*snowflake)(&e.Message),
		(*text)(&e.Text), (*millis)(&e.Created), (*digests)(&e.Files),
		(*texts)(&e.Ask.Choices), (*text)(&e.Ask.Token), (*millis)(&e.Ask.Expires), (*text)(&e.Ask.Outcome), &e.Ask.Choice,
		(*millis)(&e.Due),
	}
}

func partFields(p *reply.Part) []any {
	return []any{
		(*text)(&p.Text), (*text)(&p.Nonce), (*text)(&p.State), (*text)(&p.Worker), (*millis)(&p.Deadline),
		(*snowflake)(&p.Message), &p.Reconciled, (*text)(&p.Reason), &p.Released,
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

func (s *Store) findReplies(ctx context.Context, query string, args ...any) ([]reply.Entry, error) {
	rows, err := list(ctx, s.db, partRowFields, query, args...)
	return assemble(rows), err
}

func (s *Store) findReply(ctx context.Context, query string, args ...any) (reply.Entry, error) {
	entries, err := s.findReplies(ctx, query, args...)
	if len(entries) == 0 {
		return reply.Entry{}, cmp.Or(err, reply.ErrNotFound)
	}
	return entries[0], nil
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
	return s.findReply(ctx, selectReply, text(ref.EventID), text(ref.Key))
}

// UpdateEntry implements reply.KeyedStore. Under a quota it locks the kind and then the entry, always in that order.
func (s *Store) UpdateEntry(ctx context.Context, ref reply.Ref, quota reply.Quota, update func(*reply.Entry) error) error {
	var rows []partRow
	var counted int
	own := lockOf("entry", ref.EventID+" "+ref.Key)
	first := own
	if quota.Max > 0 {
		first = lockOf("quota", string(quota.Kind))
	}
	return s.db.update(ctx, first, func(b *pgx.Batch) {
		if quota.Max > 0 {
			own.take(b, s.db.schema)
			count(b, &counted, ref, quota)
		}
		scanAll(b, &rows, partRowFields, selectReply, text(ref.EventID), text(ref.Key))
	}, func(b *pgx.Batch) error {
		var before reply.Entry
		if len(rows) > 0 {
			before = assemble(rows)[0]
		}
		entry := cloneReply(before)
		if err := update(&entry); err != nil || reflect.DeepEqual(entry, before) {
			return err
		}
		if len(rows) == 0 && len(entry.Parts) > 0 && quota.Max > 0 && counted >= quota.Max {
			return reply.ErrQuota
		}
		b.Queue(`DELETE FROM earshot_ledger WHERE `+isRef, text(ref.EventID), text(ref.Key))
		if entry.EventID, entry.Key = ref.EventID, ref.Key; len(entry.Parts) > 0 {
			insertReply(b, entry)
		}
		return nil
	})
}

// count repeats the condition of the index that it needs.
func count(b *pgx.Batch, n *int, ref reply.Ref, quota reply.Quota) {
	const ofKind = `SELECT count(*) FROM earshot_ledger WHERE kind = $1 AND `
	if quota.Since.IsZero() {
		scanRow(b, []any{n}, ofKind+`kind <> '' AND event_id = $2`, text(quota.Kind), text(ref.EventID))
	} else {
		scanRow(b, []any{n}, ofKind+`kind > '' AND created >= $2`, text(quota.Kind), millis(quota.Since))
	}
}

func cloneReply(e reply.Entry) reply.Entry {
	e.Parts, e.Files, e.Ask.Choices = slices.Clone(e.Parts), slices.Clone(e.Files), slices.Clone(e.Ask.Choices)
	return e
}

// insertReply copies the entry, since the batch is sent later.
func insertReply(b *pgx.Batch, entry reply.Entry) {
	entry = cloneReply(entry)
	b.Queue(insertReplyRow, append(replyFields(&entry), entry.Unsettled(), entry.Kept())...)
	for number, part := range entry.Parts {
		b.Queue(insertPart, append(partFields(&part), text(entry.EventID), text(entry.Key), number)...)
	}
}

// EntriesOf implements reply.KeyedStore.
func (s *Store) EntriesOf(ctx context.Context, eventID string) ([]reply.Entry, error) {
	return s.findReplies(ctx, selectWhere(`event_id = $1`, `created NULLS FIRST`), text(eventID))
}

// EntryOfMessage implements reply.KeyedStore.
func (s *Store) EntryOfMessage(ctx context.Context, id message.ID) (reply.Entry, error) {
	return s.findReply(ctx, selectWhere(
		`(event_id, key) = (SELECT event_id, key FROM earshot_ledger_parts WHERE message <> 0 AND message = $1 LIMIT 1)`, `position`), snowflake(id))
}

// EntryOfToken implements reply.KeyedStore.
func (s *Store) EntryOfToken(ctx context.Context, token string) (reply.Entry, error) {
	return s.findReply(ctx, selectWhere(`token <> '' AND token = $1`, `position`), text(token))
}

// UnsettledReplies implements reply.Store.
func (s *Store) UnsettledReplies(ctx context.Context) ([]reply.Entry, error) {
	return s.findReplies(ctx, selectWhere(`unsettled AND key = ''`, `position`))
}

// UnsettledEntries implements reply.KeyedStore.
func (s *Store) UnsettledEntries(ctx context.Context) ([]reply.Entry, error) {
	return s.findReplies(ctx, selectWhere(`unsettled`, `position, created NULLS FIRST`))
}

// DueEntries implements reply.KeyedStore.
func (s *Store) DueEntries(ctx context.Context, limit int) ([]reply.Entry, error) {
	return s.findReplies(ctx, selectWhere(`due IS NOT NULL ORDER BY due LIMIT $1`, `due`), max(limit, 0))
}

// PruneReplies implements reply.Store.
func (s *Store) PruneReplies(ctx context.Context, through event.Position, limit int) (int, error) {
	return s.pruneReplies(ctx, `event_id <> '' AND position <= $1 ORDER BY position`, int64(through), max(limit, 0))
}

// PruneUnprompted implements reply.KeyedStore.
func (s *Store) PruneUnprompted(ctx context.Context, before time.Time, limit int) (int, error) {
	return s.pruneReplies(ctx, `event_id = '' AND coalesce(created, 0) < $1 ORDER BY coalesce(created, 0)`, millis(before), max(limit, 0))
}

func (s *Store) pruneReplies(ctx context.Context, old string, args ...any) (int, error) {
	return s.db.remove(ctx, noLock, `DELETE FROM earshot_ledger WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM earshot_ledger WHERE NOT kept AND `+old+` LIMIT $2 FOR UPDATE SKIP LOCKED))`, args...)
}
