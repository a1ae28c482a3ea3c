package memstore

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/reply"
)

var _ reply.KeyedStore = (*Store)(nil)

// Reply implements reply.Store.
func (s *Store) Reply(ctx context.Context, eventID string) (reply.Entry, error) {
	return s.Entry(ctx, reply.Ref{EventID: eventID})
}

// Entry implements reply.KeyedStore.
func (s *Store) Entry(ctx context.Context, ref reply.Ref) (reply.Entry, error) {
	if err := s.lock(ctx); err != nil {
		return reply.Entry{}, err
	}
	defer s.mu.Unlock()
	entry, ok := s.replies[ref]
	if !ok {
		return reply.Entry{}, reply.ErrNotFound
	}
	return copyReply(entry), nil
}

// UpdateReply implements reply.Store.
func (s *Store) UpdateReply(ctx context.Context, eventID string, update func(*reply.Entry) error) error {
	return s.UpdateEntry(ctx, reply.Ref{EventID: eventID}, reply.Quota{}, update)
}

// UpdateEntry implements reply.KeyedStore.
func (s *Store) UpdateEntry(ctx context.Context, ref reply.Ref, quota reply.Quota, update func(*reply.Entry) error) error {
	if err := s.lockToWrite(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	entry, existed := s.replies[ref]
	entry = copyReply(entry)
	if err := update(&entry); err != nil {
		return err
	}
	if len(entry.Parts) == 0 {
		delete(s.replies, ref)
		return nil
	}
	if !existed && quota.Max > 0 && s.counted(ref, quota) >= quota.Max {
		return reply.ErrQuota
	}
	entry.EventID, entry.Key = ref.EventID, ref.Key
	s.replies[ref] = copyReply(entry)
	return nil
}

func (s *Store) counted(ref reply.Ref, quota reply.Quota) int {
	return len(s.repliesWhere(func(e reply.Entry) bool {
		if quota.Since.IsZero() {
			return e.Kind == quota.Kind && e.EventID == ref.EventID
		}
		return e.Kind == quota.Kind && !e.Created.Before(kept(quota.Since))
	}))
}

// EntriesOf implements reply.KeyedStore.
func (s *Store) EntriesOf(ctx context.Context, eventID string) ([]reply.Entry, error) {
	found, err := s.findReplies(ctx, func(e reply.Entry) bool { return e.EventID == eventID })
	slices.SortFunc(found, byCreation)
	return found, err
}

// EntryOfMessage implements reply.KeyedStore.
func (s *Store) EntryOfMessage(ctx context.Context, id message.ID) (reply.Entry, error) {
	return s.findReply(ctx, func(e reply.Entry) bool {
		return id != 0 && slices.ContainsFunc(e.Parts, func(p reply.Part) bool { return p.Message == id })
	})
}

// EntryOfToken implements reply.KeyedStore.
func (s *Store) EntryOfToken(ctx context.Context, token string) (reply.Entry, error) {
	return s.findReply(ctx, func(e reply.Entry) bool { return token != "" && e.Ask.Token == token })
}

// UnsettledReplies implements reply.Store.
func (s *Store) UnsettledReplies(ctx context.Context) ([]reply.Entry, error) {
	return s.findReplies(ctx, func(e reply.Entry) bool { return e.Key == "" && e.Unsettled() })
}

// UnsettledEntries implements reply.KeyedStore.
func (s *Store) UnsettledEntries(ctx context.Context) ([]reply.Entry, error) {
	return s.findReplies(ctx, reply.Entry.Unsettled)
}

// DueEntries implements reply.KeyedStore.
func (s *Store) DueEntries(ctx context.Context, limit int) ([]reply.Entry, error) {
	due, err := s.findReplies(ctx, func(e reply.Entry) bool { return !e.Due.IsZero() })
	slices.SortStableFunc(due, func(a, b reply.Entry) int { return a.Due.Compare(b.Due) })
	return first(due, limit), err
}

// PruneReplies implements reply.Store.
func (s *Store) PruneReplies(ctx context.Context, through event.Position, limit int) (int, error) {
	return s.pruneReplies(ctx, limit, func(e reply.Entry) bool { return e.EventID != "" && e.Position <= through })
}

// PruneUnprompted implements reply.KeyedStore.
func (s *Store) PruneUnprompted(ctx context.Context, before time.Time, limit int) (int, error) {
	return s.pruneReplies(ctx, limit, func(e reply.Entry) bool { return e.EventID == "" && e.Created.Before(kept(before)) })
}

func (s *Store) pruneReplies(ctx context.Context, limit int, isOld func(reply.Entry) bool) (int, error) {
	if err := s.lockToWrite(ctx); err != nil {
		return 0, err
	}
	defer s.mu.Unlock()
	old := first(s.repliesWhere(func(e reply.Entry) bool { return isOld(e) && !e.Kept() }), limit)
	for _, e := range old {
		delete(s.replies, e.Ref())
	}
	return len(old), nil
}

func (s *Store) findReply(ctx context.Context, wanted func(reply.Entry) bool) (reply.Entry, error) {
	found, err := s.findReplies(ctx, wanted)
	if len(found) == 0 {
		return reply.Entry{}, cmp.Or(err, reply.ErrNotFound)
	}
	return found[0], nil
}

func (s *Store) findReplies(ctx context.Context, wanted func(reply.Entry) bool) ([]reply.Entry, error) {
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	return s.repliesWhere(wanted), nil
}

func (s *Store) repliesWhere(wanted func(reply.Entry) bool) (found []reply.Entry) {
	for _, e := range s.replies {
		if wanted(e) {
			found = append(found, copyReply(e))
		}
	}
	slices.SortFunc(found, func(a, b reply.Entry) int { return cmp.Or(cmp.Compare(a.Position, b.Position), byCreation(a, b)) })
	return found
}

func byCreation(a, b reply.Entry) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Key, b.Key), cmp.Compare(a.EventID, b.EventID))
}

func copyReply(e reply.Entry) reply.Entry {
	e.Created, e.Due, e.Ask.Expires = kept(e.Created), kept(e.Due), kept(e.Ask.Expires)
	e.Parts, e.Files, e.Ask.Choices = slices.Clone(e.Parts), slices.Clone(e.Files), slices.Clone(e.Ask.Choices)
	for i := range e.Parts {
		e.Parts[i].Deadline = kept(e.Parts[i].Deadline)
	}
	return e
}
