package worker

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
)

// ledgerStore returns the store as the ledger sees it, which is keyed if the store is.
func (s watched) ledgerStore() reply.Store {
	if keyed, ok := s.Store.(reply.KeyedStore); ok {
		return watchedKeyed{s, keyed}
	}
	return s
}

func (s watched) Reply(ctx context.Context, eventID string) (reply.Entry, error) {
	return watchRead(ctx, s, "read a reply", func(ctx context.Context) (reply.Entry, error) {
		return s.Store.Reply(ctx, eventID)
	})
}

func (s watched) UpdateReply(ctx context.Context, eventID string, update func(*reply.Entry) error) error {
	var refusal error
	err := s.Store.UpdateReply(ctx, eventID, func(e *reply.Entry) error {
		refusal = update(e)
		return refusal
	})
	return s.wrote(ctx, "save a reply", err, refusal)
}

func (s watched) UnsettledReplies(ctx context.Context) ([]reply.Entry, error) {
	return watchRead(ctx, s, "list replies in doubt", s.Store.UnsettledReplies)
}

func (s watched) PruneReplies(ctx context.Context, through event.Position, limit int) (int, error) {
	removed, err := s.Store.PruneReplies(ctx, through, limit)
	return removed, s.wrote(ctx, "prune replies", err, nil)
}

type watchedKeyed struct {
	watched
	keyed reply.KeyedStore
}

func (s watchedKeyed) Entry(ctx context.Context, ref reply.Ref) (reply.Entry, error) {
	return watchRead(ctx, s.watched, "read a ledger entry", func(ctx context.Context) (reply.Entry, error) {
		return s.keyed.Entry(ctx, ref)
	})
}

func (s watchedKeyed) UpdateEntry(ctx context.Context, ref reply.Ref, quota reply.Quota, update func(*reply.Entry) error) error {
	var refusal error
	err := s.keyed.UpdateEntry(ctx, ref, quota, func(e *reply.Entry) error {
		refusal = update(e)
		return refusal
	})
	if errors.Is(err, reply.ErrQuota) {
		return err
	}
	return s.wrote(ctx, "save a ledger entry", err, refusal)
}

func (s watchedKeyed) EntriesOf(ctx context.Context, eventID string) ([]reply.Entry, error) {
	return watchRead(ctx, s.watched, "list an event's ledger entries", func(ctx context.Context) ([]reply.Entry, error) {
		return s.keyed.EntriesOf(ctx, eventID)
	})
}

func (s watchedKeyed) EntryOfMessage(ctx context.Context, id message.ID) (reply.Entry, error) {
	return watchRead(ctx, s.watched, "look up a message in the ledger", func(ctx context.Context) (reply.Entry, error) {
		return s.keyed.EntryOfMessage(ctx, id)
	})
}

func (s watchedKeyed) EntryOfToken(ctx context.Context, token string) (reply.Entry, error) {
	return watchRead(ctx, s.watched, "look up an ask", func(ctx context.Context) (reply.Entry, error) {
		return s.keyed.EntryOfToken(ctx, token)
	})
}

func (s watchedKeyed) UnsettledEntries(ctx context.Context) ([]reply.Entry, error) {
	return watchRead(ctx, s.watched, "list replies in doubt", s.keyed.UnsettledEntries)
}

func (s watchedKeyed) DueEntries(ctx context.Context, limit int) ([]reply.Entry, error) {
	return watchRead(ctx, s.watched, "list the ledger entries that are due", func(ctx context.Context) ([]reply.Entry, error) {
		return s.keyed.DueEntries(ctx, limit)
	})
}

func (s watchedKeyed) PruneUnprompted(ctx context.Context, before time.Time, limit int) (int, error) {
	removed, err := s.keyed.PruneUnprompted(ctx, before, limit)
	return removed, s.wrote(ctx, "prune notifications", err, nil)
}
